package dunnock;

import java.util.Arrays;
import java.util.Objects;

/**
 * Turns, scales, pads and normalises a {@link Frame} into a model's input, in one pass. Once it is set up, any number
 * of threads may apply it.
 */
public final class Letterbox {
    /** A tensor, and the way back from its coordinates to the picture's. */
    public static final class Result {
        private final Tensor tensor;
        private final int[] placement;

        private Result(Tensor tensor, int[] placement) {
            this.tensor = tensor;
            this.placement = placement;
        }

        public Tensor tensor() {
            return tensor;
        }

        /** A box of the tensor, as {x0, y0, x1, y1} in the upright picture, and clipped to it. */
        public float[] toUpright(float x0, float y0, float x1, float y1) {
            return map(false, x0, y0, x1, y1);
        }

        /** The same in the picture as it is stored, before it was turned. */
        public float[] toStored(float x0, float y0, float x1, float y1) {
            return map(true, x0, y0, x1, y1);
        }

        private float[] map(boolean stored, float... box) {
            Native.mapBox(placement, stored, box);
            return box;
        }
    }

    private static final int MEAN = 1;
    private static final int NORM = 5;

    private final int width;
    private final int height;
    private final PixelFormat format;
    private final float[] values = {114, 0, 0, 0, 0, 1, 1, 1, 1}; // the pad, the means and the norms
    private boolean keepAspect = true;
    private boolean centred = true;
    private int multiple = 0;

    /** For tensors of this size, with these channels. */
    public Letterbox(int width, int height, PixelFormat format) {
        Frame.requireSize(width, height);
        this.width = width;
        this.height = height;
        this.format = Objects.requireNonNull(format, "format");
    }

    /** Each value becomes (pixel - mean) * norm. Give one mean for all channels, or one for each. */
    public Letterbox mean(float... mean) {
        return set(MEAN, mean, "mean");
    }

    /** As {@link #mean}. It multiplies. */
    public Letterbox norm(float... norm) {
        return set(NORM, norm, "norm");
    }

    /** The border, as a pixel value that is normalised too. It is 114 at first. */
    public Letterbox pad(float pixel) {
        values[0] = pixel;
        return this;
    }

    /** Stretches the picture over the whole tensor. */
    public Letterbox stretch() {
        keepAspect = false;
        return this;
    }

    /** Puts the picture at the top left instead of the centre. */
    public Letterbox topLeft() {
        centred = false;
        return this;
    }

    /** Pads each side only up to a multiple of this, so that the tensor may be smaller than its full size. */
    public Letterbox padToMultiple(int multiple) {
        if (multiple < 1) throw new IllegalArgumentException("multiple is " + multiple + ", but must be at least 1");
        this.multiple = multiple;
        return this;
    }

    public Result apply(Frame frame) {
        return apply(frame, null);
    }

    /** With {@code reuse} as in {@link Extractor#extract(String, Tensor)}. */
    public Result apply(Frame frame, Tensor reuse) {
        int[] settings = {width, height, format.code, Objects.requireNonNull(frame, "frame").orientation,
                keepAspect ? 1 : 0, centred ? 1 : 0, multiple};
        Tensor whole = Tensor.reusing(reuse, Tensor.layoutOf(1, format.channels, height, width));
        // The engine writes in place when it is told the right shape, which in a loop is the last one.
        boolean reused = reuse != null && reuse.data == whole.data;
        int[] layout = (reused ? reuse : whole).layout.clone();
        int[] placement = new int[7];
        frame.source.letterbox(settings, values, whole.data, layout, placement);
        return new Result(Tensor.reusing(reused ? reuse : whole, layout), placement);
    }

    private Letterbox set(int first, float[] given, String what) {
        int count = Objects.requireNonNull(given, what).length;
        if (count != 1 && count != format.channels) {
            throw new IllegalArgumentException(what + " has " + count + " values for the channels of " + format);
        }
        Arrays.fill(values, first, first + format.channels, given[0]);
        System.arraycopy(given, 0, values, first, count);
        return this;
    }
}
