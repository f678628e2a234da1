package dunnock;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** The functions of libdunnock_jni. They trust their arguments, so every caller checks them first. */
final class Native {
    static {
        System.loadLibrary("dunnock_jni");
    }

    private Native() {}

    static byte[] utf8(String text, String what) {
        if (Objects.requireNonNull(text, what).indexOf('\0') >= 0) {
            throw new IllegalArgumentException(what + " contains a NUL character");
        }
        return text.getBytes(StandardCharsets.UTF_8);
    }

    /** The bytes from the buffer's position to its limit, as a buffer that the caller cannot move. */
    static ByteBuffer directSlice(ByteBuffer buffer, String what) {
        if (!Objects.requireNonNull(buffer, what).isDirect()) {
            throw new IllegalArgumentException(what + " is not a direct buffer; use ByteBuffer.allocateDirect");
        }
        return buffer.slice();
    }

    /** The first {@code bytes} of {@link #directSlice}. */
    static ByteBuffer directSlice(ByteBuffer buffer, long bytes, String what) {
        ByteBuffer slice = directSlice(buffer, what);
        if (slice.capacity() < bytes) {
            throw new IllegalArgumentException(
                    what + " needs " + bytes + " bytes, but has " + slice.capacity() + " remaining");
        }
        slice.limit((int) bytes);
        return slice.slice();
    }

    static native long address(ByteBuffer buffer);

    static native long createNet(int backend, int precision, int threads);

    static native void destroyNet(long net);

    static native void loadFiles(long net, byte[] graph, byte[] weights);

    static native void loadBuffers(long net, ByteBuffer graph, ByteBuffer weights);

    /** One name to a line. */
    static native byte[] names(long net, boolean outputs);

    static native long createExtractor(long net);

    static native void destroyExtractor(long extractor);

    static native void input(long extractor, byte[] name, ByteBuffer data, int[] layout);

    /** Fills {@code layout}. Passing {@code inputs} keeps their memory from being collected during the run. */
    static native void extract(long extractor, byte[] name, int[] layout, Object inputs);

    static native void takeResult(long extractor, ByteBuffer out);

    static native void letterboxPlanes(ByteBuffer first, ByteBuffer u, ByteBuffer v, int[] geometry, int[] settings,
            float[] values, ByteBuffer out, int[] layout, int[] placement);

    static native void mapBox(int[] placement, boolean stored, float[] box);

    // These exist only on Android.

    static native void loadAssets(long net, Object assetManager, byte[] graph, byte[] weights);

    static native void letterboxBitmap(
            Object bitmap, int[] settings, float[] values, ByteBuffer out, int[] layout, int[] placement);

    static native void drawBitmap(ByteBuffer data, int[] layout, int format, Object bitmap);
}
