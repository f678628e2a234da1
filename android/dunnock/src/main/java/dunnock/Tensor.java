package dunnock;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.Objects;

/**
 * Dense 32-bit elements in a direct buffer, which the garbage collector owns. A shape has 1 to 4 extents, outermost
 * first: an image's is (channels, height, width).
 */
public final class Tensor {
    static final int LAYOUT_LENGTH = 6;
    private static final int ELEMENT_BYTES = 4;
    // Where a layout keeps each axis, by rank.
    private static final int[][] AXES = {{}, {2}, {3, 2}, {5, 3, 2}, {5, 4, 3, 2}};

    final ByteBuffer data; // may be longer than the elements
    final int[] layout; // rank, batch, w, h, d, c

    Tensor(ByteBuffer data, int[] layout) {
        this.data = data;
        this.layout = layout;
    }

    /** Zeros. */
    public static Tensor allocate(int... shape) {
        return reusing(null, layoutOf(1, shape));
    }

    /** A copy of the values. */
    public static Tensor of(float[] values, int... shape) {
        Tensor tensor = allocateFor(Objects.requireNonNull(values, "values").length, shape);
        tensor.floats().put(values);
        return tensor;
    }

    /** A copy of the values, for layers that read integers, such as Embed. */
    public static Tensor of(int[] values, int... shape) {
        Tensor tensor = allocateFor(Objects.requireNonNull(values, "values").length, shape);
        tensor.ints().put(values);
        return tensor;
    }

    /** Shares a direct buffer in native byte order, from its position on. */
    public static Tensor wrap(ByteBuffer buffer, int... shape) {
        return wrapBatch(buffer, 1, shape);
    }

    /** As {@link #wrap}, for {@code batch} samples of this shape, one after another. */
    public static Tensor wrapBatch(ByteBuffer buffer, int batch, int... shape) {
        int[] layout = layoutOf(batch, shape);
        ByteBuffer data = Native.directSlice(buffer, bytesOf(layout), "buffer");
        if (buffer.order() != ByteOrder.nativeOrder()) {
            throw new IllegalArgumentException("buffer is " + buffer.order() + "; set order(ByteOrder.nativeOrder())");
        }
        if (Native.address(data) % ELEMENT_BYTES != 0) {
            throw new IllegalArgumentException("buffer's position is not aligned to 4 bytes");
        }
        return new Tensor(data, layout);
    }

    /** Of one sample. An empty result has the shape (0). */
    public int[] shape() {
        int[] axes = AXES[layout[0]];
        int[] shape = new int[axes.length];
        for (int i = 0; i < axes.length; i++) shape[i] = layout[axes[i]];
        return shape;
    }

    public int batch() {
        return layout[1];
    }

    /** The elements of all samples. */
    public int size() {
        return bytesOf(layout) / ELEMENT_BYTES;
    }

    /** A new view of the elements. */
    public FloatBuffer floats() {
        return bytes().asFloatBuffer();
    }

    /** A new view of the same bits as integers. */
    public IntBuffer ints() {
        return bytes().asIntBuffer();
    }

    /** A copy of the elements. */
    public float[] toArray() {
        float[] values = new float[size()];
        floats().get(values);
        return values;
    }

    @Override
    public String toString() {
        return "Tensor" + Arrays.toString(shape()) + (batch() > 1 ? " x " + batch() : "");
    }

    boolean overlaps(Tensor other) {
        long offset = Native.address(other.data) - Native.address(data);
        return offset < data.capacity() && -offset < other.data.capacity();
    }

    /** A tensor in the memory of {@code old}, if it has one that will do. */
    static Tensor reusing(Tensor old, int[] layout) {
        int bytes = bytesOf(layout);
        if (old == null || old.data.isReadOnly() || old.data.capacity() < bytes) {
            return new Tensor(ByteBuffer.allocateDirect(bytes), layout);
        }
        return Arrays.equals(old.layout, layout) ? old : new Tensor(old.data, layout);
    }

    static int[] layoutOf(int batch, int... shape) {
        int rank = Objects.requireNonNull(shape, "shape").length;
        if (rank < 1 || rank > 4) throw new IllegalArgumentException("a shape has 1 to 4 extents, not " + rank);
        if (batch < 1) throw new IllegalArgumentException("batch is " + batch + ", but must be at least 1");
        int[] layout = {rank, batch, 1, 1, 1, 1};
        for (int i = 0; i < rank; i++) {
            int extent = shape[i];
            if (extent < 0) throw new IllegalArgumentException(Arrays.toString(shape) + " has a negative extent");
            layout[AXES[rank][i]] = extent;
        }
        return layout;
    }

    private static int bytesOf(int[] layout) {
        double bytes = ELEMENT_BYTES; // exact within the limit, and cannot overflow beyond it
        for (int i = 1; i < layout.length; i++) bytes *= layout[i];
        if (bytes > Integer.MAX_VALUE) {
            throw new IllegalArgumentException("a tensor of " + (long) bytes + " bytes does not fit a ByteBuffer");
        }
        return (int) bytes;
    }

    private static Tensor allocateFor(int count, int[] shape) {
        int[] layout = layoutOf(1, shape);
        if (bytesOf(layout) / ELEMENT_BYTES != count) {
            throw new IllegalArgumentException(count + " values do not make the shape " + Arrays.toString(shape));
        }
        return reusing(null, layout);
    }

    private ByteBuffer bytes() {
        ByteBuffer view = data.duplicate();
        view.limit(bytesOf(layout));
        return view.order(ByteOrder.nativeOrder());
    }
}
