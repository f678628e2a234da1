package android.graphics;

import java.nio.ByteBuffer;

/** Its rows are padded, and its fields are there for libandroid.cpp and the tests. */
public final class Bitmap {
    public enum Config { ALPHA_8, RGB_565, ARGB_8888, HARDWARE }

    public final int width;
    public final int height;
    public final int stride;
    public final int format;
    public final ByteBuffer pixels;
    public boolean mutable = true;
    private boolean recycled;

    private Bitmap(int width, int height, Config config) {
        this.width = width;
        this.height = height;
        stride = 4 * width + 12;
        format = config == Config.ALPHA_8 ? 8 : config == Config.RGB_565 ? 4 : 1;
        pixels = config == Config.HARDWARE ? null : ByteBuffer.allocateDirect(stride * height);
    }

    public static Bitmap createBitmap(int width, int height, Config config) {
        return new Bitmap(width, height, config);
    }

    public boolean isMutable() {
        return mutable;
    }

    public boolean isRecycled() {
        return recycled;
    }

    public void recycle() {
        recycled = true;
    }
}
