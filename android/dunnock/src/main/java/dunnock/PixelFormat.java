package dunnock;

/** The channels of a pixel, in their order in memory. */
public enum PixelFormat {
    RGB(1, 3),
    BGR(2, 3),
    GRAY(3, 1),
    RGBA(4, 4),
    BGRA(5, 4);

    final int code; // Mat::PixelType
    final int channels;

    PixelFormat(int code, int channels) {
        this.code = code;
        this.channels = channels;
    }
}
