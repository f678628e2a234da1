package dunnock;

import android.graphics.Bitmap;
import java.util.Objects;

/** Bitmaps in and out. Their config is ARGB_8888 or ALPHA_8, and their bytes are taken as they are stored. */
public final class Bitmaps {
    private Bitmaps() {}

    /** A picture for a {@link Letterbox}, which shares the Bitmap. */
    public static Frame frame(Bitmap bitmap) {
        Objects.requireNonNull(bitmap, "bitmap");
        return new Frame((settings, values, out, layout, placement)
                -> Native.letterboxBitmap(alive(bitmap), settings, values, out, layout, placement), 1);
    }

    /** A new ARGB_8888 Bitmap of the tensor's size; see {@link #draw}. */
    public static Bitmap toBitmap(Tensor tensor, PixelFormat format) {
        int[] shape = Objects.requireNonNull(tensor, "tensor").shape();
        if (shape.length != 2 && shape.length != 3) throw new IllegalArgumentException(tensor + " is not an image");
        Bitmap bitmap = Bitmap.createBitmap(shape[shape.length - 1], shape[shape.length - 2], Bitmap.Config.ARGB_8888);
        draw(tensor, format, bitmap);
        return bitmap;
    }

    /**
     * Scales a tensor with these channels, and values from 0 to 255, over the whole Bitmap. Android expects the colours
     * of a tensor with alpha to be premultiplied.
     */
    public static void draw(Tensor tensor, PixelFormat format, Bitmap bitmap) {
        Objects.requireNonNull(tensor, "tensor");
        Objects.requireNonNull(format, "format");
        if (!alive(bitmap).isMutable()) throw new IllegalArgumentException("the Bitmap is immutable");
        Native.drawBitmap(tensor.data, tensor.layout, format.code, bitmap);
    }

    private static Bitmap alive(Bitmap bitmap) {
        if (Objects.requireNonNull(bitmap, "bitmap").isRecycled()) {
            throw new IllegalStateException("the Bitmap is recycled");
        }
        return bitmap;
    }
}
