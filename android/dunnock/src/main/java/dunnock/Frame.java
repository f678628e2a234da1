package dunnock;

import java.nio.ByteBuffer;
import java.util.Objects;

/** A picture for a {@link Letterbox}. It shares direct buffers, each from its position on. Strides count bytes. */
public final class Frame {
    /** The picture's own part of a native letterbox call. */
    interface Source {
        void letterbox(int[] settings, float[] values, ByteBuffer out, int[] layout, int[] placement);
    }

    final Source source;
    final int orientation;

    Frame(Source source, int orientation) {
        this.source = source;
        this.orientation = orientation;
    }

    /** Interleaved bytes, in dense rows. */
    public static Frame pixels(ByteBuffer pixels, PixelFormat format, int width, int height) {
        long rowBytes = (long) width * Objects.requireNonNull(format, "format").channels;
        return pixels(pixels, format, width, height, (int) Math.min(rowBytes, Integer.MAX_VALUE));
    }

    public static Frame pixels(ByteBuffer pixels, PixelFormat format, int width, int height, int stride) {
        requireSize(width, height);
        long rowBytes = (long) width * Objects.requireNonNull(format, "format").channels;
        int[] geometry = {format.code, width, height, stride, 0, 0};
        return of(plane(pixels, rowBytes, height, stride, "pixels"), null, null, geometry);
    }

    /** The planes of a YUV_420_888 image from Camera2 or CameraX. {@code chromaStep} is U's pixel stride. */
    public static Frame yuv420(ByteBuffer y, ByteBuffer u, ByteBuffer v, int width, int height, int stride,
            int chromaStride, int chromaStep) {
        requireSize(width, height);
        if (chromaStep != 1 && chromaStep != 2) {
            throw new IllegalArgumentException("chromaStep is " + chromaStep + ", but must be 1 or 2");
        }
        // A camera's last row ends at its last sample.
        long chromaBytes = (long) (width - 1) / 2 * chromaStep + 1;
        int chromaRows = (height - 1) / 2 + 1;
        int[] geometry = {0, width, height, stride, chromaStride, chromaStep};
        return of(plane(y, width, height, stride, "y"), plane(u, chromaBytes, chromaRows, chromaStride, "u"),
                plane(v, chromaBytes, chromaRows, chromaStride, "v"), geometry);
    }

    /** A dense Y plane, and then pairs of V and U. The sides are even. */
    public static Frame nv21(ByteBuffer frame, int width, int height) {
        requireSize(width, height);
        if (width % 2 != 0 || height % 2 != 0) {
            throw new IllegalArgumentException("the sides of NV21 are even, not " + width + " x " + height);
        }
        ByteBuffer y = Native.directSlice(frame, (long) width * height / 2 * 3, "frame");
        ByteBuffer v = y.duplicate();
        ByteBuffer u = y.duplicate();
        v.position(width * height);
        u.position(width * height + 1);
        return yuv420(y, u, v, width, height, width, width, 2);
    }

    /** The same pixels, to be turned clockwise by a multiple of 90 degrees, such as CameraX's rotationDegrees. */
    public Frame withRotation(int degrees) {
        if (degrees % 90 != 0) throw new IllegalArgumentException(degrees + " degrees is not a multiple of 90");
        return withOrientation(new int[] {1, 6, 3, 8}[degrees / 90 & 3]);
    }

    /** The same pixels, with an EXIF orientation from 1 to 8 to undo. 0, for undefined, counts as 1. */
    public Frame withOrientation(int orientation) {
        if (orientation < 0 || orientation > 8) {
            throw new IllegalArgumentException("an EXIF orientation is from 1 to 8, not " + orientation);
        }
        return new Frame(source, Math.max(orientation, 1));
    }

    static void requireSize(int width, int height) {
        if (width < 1 || height < 1) throw new IllegalArgumentException(width + " x " + height + " is not a size");
    }

    private static ByteBuffer plane(ByteBuffer buffer, long rowBytes, int rows, int stride, String what) {
        if (stride < rowBytes) {
            throw new IllegalArgumentException(what + " has rows of " + rowBytes + " bytes, but a stride of " + stride);
        }
        return Native.directSlice(buffer, (long) stride * (rows - 1) + rowBytes, what);
    }

    private static Frame of(ByteBuffer first, ByteBuffer u, ByteBuffer v, int[] geometry) {
        return new Frame((settings, values, out, layout, placement) -> {
            first.get(0); // Android throws here if the camera's Image has been closed, and its memory is gone
            Native.letterboxPlanes(first, u, v, geometry, settings, values, out, layout, placement);
        }, 1);
    }
}
