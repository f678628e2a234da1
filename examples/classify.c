/* Reads a drawn digit through the C API, with the model in examples/digits, and fails unless the answer is right. */
#include <dunnock/c_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { side = 8, model_side = 16, drawn_digit = 3 };

static const char drawing[side][side + 1] = {
    " #####  ", "     ## ", "     ## ", "  ####  ", "     ## ", "      # ", "     ## ", " #####  ",
};

static void check(dunnock_status status) {
    if (status == DUNNOCK_OK) return;
    fprintf(stderr, "%s\n", dunnock_last_error());
    exit(1);
}

/* `check` prints the errors. */
static void print_warning(int level, const char* message, void* file) {
    if (level == DUNNOCK_LOG_WARNING) fprintf(file, "warning: %s\n", message);
}

int main(int argc, char** argv) {
    if (argc != 3) {
        fputs("usage: classify_c digits.param digits.bin\n", stderr);
        return 2;
    }
    dunnock_set_log_handler(print_warning, stderr);

    dunnock_net* net;
    check(dunnock_net_create(&net));
    check(dunnock_net_load_param(net, argv[1]));
    check(dunnock_net_load_model(net, argv[2]));

    unsigned char pixels[side * side];
    for (int i = 0; i < side * side; ++i) pixels[i] = drawing[i / side][i % side] == '#' ? 255 : 0;
    const dunnock_image image = {.format = DUNNOCK_PIXEL_GRAY, .w = side, .h = side, .data = pixels};
    const float norm = 1 / 255.F;
    dunnock_letterbox_option fit;
    check(dunnock_letterbox_defaults(&fit, model_side, model_side));
    fit.format = DUNNOCK_PIXEL_GRAY;
    fit.pad = 0;
    fit.norm = &norm;

    dunnock_mat *in, *out;
    check(dunnock_mat_create(&in));
    check(dunnock_mat_create(&out));
    check(dunnock_mat_letterbox(in, &image, &fit, NULL));

    dunnock_extractor* extractor;
    check(dunnock_extractor_create(net, &extractor));
    check(dunnock_extractor_input(extractor, "image", in));
    check(dunnock_extractor_extract(extractor, "probabilities", out, 0));

    void* data;
    size_t bytes;
    check(dunnock_mat_data(out, &data, &bytes));
    const float* probabilities = data;
    size_t digit = 0;
    for (size_t i = 1; i < bytes / sizeof(float); ++i) {
        if (probabilities[i] > probabilities[digit]) digit = i;
    }
    printf("%d, with %.1f%%\n", (int)digit, 100 * probabilities[digit]);

    dunnock_extractor_destroy(extractor);
    dunnock_mat_destroy(out);
    dunnock_mat_destroy(in);
    dunnock_net_destroy(net);
    return digit == drawn_digit ? 0 : 1;
}
