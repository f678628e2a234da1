/* Dunnock for C99, and for other languages through their C interfaces.
 *
 * A call that returns dunnock_status gives 0 for success, and otherwise dunnock_last_error says why. No call throws or
 * aborts. A pointer may be null only where its comment says so. */
#ifndef DUNNOCK_C_API_H
#define DUNNOCK_C_API_H

#include <stddef.h>

#include "dunnock/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dunnock_net dunnock_net;
typedef struct dunnock_extractor dunnock_extractor;
typedef struct dunnock_mat dunnock_mat;

/* Errors */

typedef int dunnock_status;
enum {
    DUNNOCK_OK = 0,
    DUNNOCK_FAILED = -1,
    DUNNOCK_OUT_OF_MEMORY = -100,
    DUNNOCK_OUT_OF_DEVICE_MEMORY = -101,
    DUNNOCK_DEVICE_LOST = -102
};

/* The message of this thread's last failure, or "". It lasts until the thread's next failure. */
DUNNOCK_API const char* dunnock_last_error(void);

enum { DUNNOCK_LOG_WARNING = 0, DUNNOCK_LOG_ERROR = 1 };
typedef void (*dunnock_log_handler)(int level, const char* message, void* userdata);
/* For the whole process; null restores the default. Any thread may call the handler, and a call that is under way may
 * still use the one before. `userdata` may be null. */
DUNNOCK_API void dunnock_set_log_handler(dunnock_log_handler handler, void* userdata);

/* Mats */

enum { DUNNOCK_FLOAT32 = 0, DUNNOCK_INT32 = 1, DUNNOCK_FLOAT16 = 2, DUNNOCK_BFLOAT16 = 3, DUNNOCK_INT8 = 4 };

/* Planar, with extents innermost first: rank 1 has w; 2 has w, h; 3 has w, h, c; 4 has w, h, d, c. In a shape that you
 * give, `n` and the extents that the rank lacks may be left as 0. */
typedef struct dunnock_shape {
    int dims, w, h, d, c;
    int n; /* samples in the batch */
    int type;
    size_t cstep; /* elements from one channel to the next: w * h * d, or more in a raw KV cache. Give 0 or that. */
} dunnock_shape;

/* A new handle is empty. A call that fills one lets go of what it held, and may leave it empty if it fails. */
DUNNOCK_API dunnock_status dunnock_mat_create(dunnock_mat** mat);
/* Every `destroy` accepts null. */
DUNNOCK_API void dunnock_mat_destroy(dunnock_mat* mat);

/* Zeroed memory of its own. */
DUNNOCK_API dunnock_status dunnock_mat_allocate(dunnock_mat* mat, const dunnock_shape* shape);
/* The caller's memory, aligned for its type and of exactly the shape's size. It must outlive the Mat and any Extractor
 * that is fed it. */
DUNNOCK_API dunnock_status dunnock_mat_wrap(dunnock_mat* mat, const dunnock_shape* shape, void* data, size_t bytes);
DUNNOCK_API dunnock_status dunnock_mat_clone(dunnock_mat* mat, const dunnock_mat* source);

/* An empty Mat has rank 0, null data and no bytes. */
DUNNOCK_API dunnock_status dunnock_mat_shape(const dunnock_mat* mat, dunnock_shape* shape);
/* The data lasts until the handle is filled again or destroyed. `bytes` may be null. */
DUNNOCK_API dunnock_status dunnock_mat_data(const dunnock_mat* mat, void** data, size_t* bytes);

/* x = (x - mean[c]) * norm[c], in place. Each array has `channels` items, or is null. */
DUNNOCK_API dunnock_status dunnock_mat_normalize(dunnock_mat* mat, const float* mean, const float* norm, int channels);

/* Images */

enum {
    DUNNOCK_PIXEL_RGB = 1,
    DUNNOCK_PIXEL_BGR = 2,
    DUNNOCK_PIXEL_GRAY = 3,
    DUNNOCK_PIXEL_RGBA = 4,
    DUNNOCK_PIXEL_BGRA = 5,
    DUNNOCK_PIXEL_YUV420 = 6, /* three planes, as in Android's YUV_420_888 */
    DUNNOCK_PIXEL_NV21 = 7,
    DUNNOCK_PIXEL_NV12 = 8
};

/* Bytes that the caller owns. A stride counts the bytes from one row to the next; 0 means that the rows are dense. */
typedef struct dunnock_image {
    int format;
    int w, h;
    const unsigned char* data; /* the pixels, or the Y plane */
    int stride;
    const unsigned char *u, *v;     /* these four are only for DUNNOCK_PIXEL_YUV420 */
    int chroma_stride, chroma_step; /* the second is the pixel stride of U and V: 1 or 2 */
} dunnock_image;

/* Planes of floats from 0 to 255, in `format` (RGB to BGRA), stretched to w by h. It reuses memory as
 * dunnock_mat_letterbox does. */
DUNNOCK_API dunnock_status dunnock_mat_from_pixels(dunnock_mat* mat, const dunnock_image* image, int format, int w,
                                                   int h);

/* Start from dunnock_letterbox_defaults. */
typedef struct dunnock_letterbox_option {
    int w, h;          /* of the tensor */
    int format;        /* its channels: RGB to BGRA */
    int orientation;   /* EXIF's, which is undone */
    int keep_aspect;   /* otherwise the picture is stretched */
    int centred;       /* otherwise the picture is at the top left */
    int multiple;      /* if set, each side is padded only up to a multiple of this */
    float pad;         /* the border, as a pixel value */
    const float* mean; /* each has an item for every channel, or is null */
    const float* norm;
} dunnock_letterbox_option;

typedef struct dunnock_placement {
    int left, top, w, h;      /* the picture, in the tensor */
    int upright_w, upright_h; /* its size before it was scaled */
    int orientation;
} dunnock_placement;

DUNNOCK_API dunnock_status dunnock_letterbox_defaults(dunnock_letterbox_option* option, int w, int h);
/* Turns, scales, pads and normalises in one pass. It reuses the Mat's memory if that has the result's shape, and is
 * either wrapped or shared with nothing. `placement` may be null. */
DUNNOCK_API dunnock_status dunnock_mat_letterbox(dunnock_mat* mat, const dunnock_image* image,
                                                 const dunnock_letterbox_option* option, dunnock_placement* placement);
/* Moves a box of x0, y0, x1, y1 from the tensor to the upright picture, or to the image as it is stored. */
DUNNOCK_API dunnock_status dunnock_box_to_upright(const dunnock_placement* placement, float box[4]);
DUNNOCK_API dunnock_status dunnock_box_to_stored(const dunnock_placement* placement, float box[4]);

/* Nets. Any number of threads may make Extractors at once; setting, loading and destroying need the Net to themselves.
 */

DUNNOCK_API dunnock_status dunnock_net_create(dunnock_net** net);
DUNNOCK_API void dunnock_net_destroy(dunnock_net* net);

enum {
    DUNNOCK_BACKEND_AUTO = 0,
    DUNNOCK_BACKEND_REFERENCE = 1,
    DUNNOCK_BACKEND_CPU = 2,
    DUNNOCK_BACKEND_VULKAN = 3,
    DUNNOCK_BACKEND_CUDA = 4
};
enum { DUNNOCK_PRECISION_FP32 = 0, DUNNOCK_PRECISION_FP16 = 1, DUNNOCK_PRECISION_BF16 = 2 };
enum {
    DUNNOCK_OPTION_BACKEND = 0,
    DUNNOCK_OPTION_PRECISION = 1,
    DUNNOCK_OPTION_DEVICE_INDEX = 2,
    DUNNOCK_OPTION_NUM_THREADS = 3,
    DUNNOCK_OPTION_LIGHT_MODE = 4, /* 0 or 1 */
    DUNNOCK_OPTION_WINOGRAD = 5    /* 0 or 1 */
};
/* Set them before loading the weights. An Extractor copies them when it is made. */
DUNNOCK_API dunnock_status dunnock_net_set_option(dunnock_net* net, int option, int value);
DUNNOCK_API dunnock_status dunnock_net_get_option(const dunnock_net* net, int option, int* value);

/* A text graph or a binary one, and then the weights. Paths are UTF-8. Memory may be freed once the call returns. */
DUNNOCK_API dunnock_status dunnock_net_load_param(dunnock_net* net, const char* path);
DUNNOCK_API dunnock_status dunnock_net_load_param_mem(dunnock_net* net, const char* text, size_t bytes);
DUNNOCK_API dunnock_status dunnock_net_load_param_bin(dunnock_net* net, const char* path);
DUNNOCK_API dunnock_status dunnock_net_load_param_bin_mem(dunnock_net* net, const void* memory, size_t bytes);
DUNNOCK_API dunnock_status dunnock_net_load_model(dunnock_net* net, const char* path);
DUNNOCK_API dunnock_status dunnock_net_load_model_mem(dunnock_net* net, const void* memory, size_t bytes);

/* The graph's inputs or outputs. The names are "" in a binary graph, so use the indexes there. */
typedef struct dunnock_blobs {
    int count;
    const char* const* names;
    const int* indexes;
} dunnock_blobs;

/* The arrays last until the Net loads another graph or is destroyed. */
DUNNOCK_API dunnock_status dunnock_net_inputs(const dunnock_net* net, dunnock_blobs* blobs);
DUNNOCK_API dunnock_status dunnock_net_outputs(const dunnock_net* net, dunnock_blobs* blobs);

/* Extractors. Each is the state of one inference, is for one thread at a time, and may outlive its Net. */

DUNNOCK_API dunnock_status dunnock_extractor_create(const dunnock_net* net, dunnock_extractor** extractor);
DUNNOCK_API void dunnock_extractor_destroy(dunnock_extractor* extractor);

/* Feeds any blob. It shares the Mat's data, so the handle may be destroyed. Results that depend on it are forgotten. */
DUNNOCK_API dunnock_status dunnock_extractor_input(dunnock_extractor* extractor, const char* name,
                                                   const dunnock_mat* mat);
DUNNOCK_API dunnock_status dunnock_extractor_input_index(dunnock_extractor* extractor, int index,
                                                         const dunnock_mat* mat);

/* Computes any blob. `raw` 0 widens int8 and 16-bit results to float32; 1 keeps them, and lets a KV cache grow in
 * place. */
DUNNOCK_API dunnock_status dunnock_extractor_extract(dunnock_extractor* extractor, const char* name, dunnock_mat* mat,
                                                     int raw);
DUNNOCK_API dunnock_status dunnock_extractor_extract_index(dunnock_extractor* extractor, int index, dunnock_mat* mat,
                                                           int raw);

/* Forgets every blob. */
DUNNOCK_API dunnock_status dunnock_extractor_clear(dunnock_extractor* extractor);

#ifdef __cplusplus
}
#endif

#endif
