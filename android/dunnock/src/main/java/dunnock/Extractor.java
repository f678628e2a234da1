package dunnock;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** The state of one inference. Calls from several threads take turns, so closing it waits for a run to end. */
public final class Extractor implements AutoCloseable {
    private final Map<String, Tensor> inputs = new HashMap<>(); // the engine points into them
    private long handle; // 0 once closed

    Extractor(long net) {
        handle = Native.createExtractor(net);
    }

    /** Feeds any blob. The tensor is shared, not copied: after changing it, feed it again. */
    public synchronized Extractor input(String name, Tensor value) {
        Objects.requireNonNull(value, "value");
        byte[] blob = Native.utf8(name, "name");
        // Held first, so that the engine never has a tensor that is not held here.
        Tensor before = inputs.put(name, value);
        try {
            Native.input(open(), blob, value.data, value.layout);
        } catch (RuntimeException failure) {
            inputs.put(name, before);
            throw failure;
        }
        return this;
    }

    /** Computes any blob. The result belongs to the caller. */
    public Tensor extract(String name) {
        return extract(name, null);
    }

    /**
     * As {@link #extract(String)}, but overwrites the memory of {@code reuse} if the result fits there, which spares a
     * loop its allocations. Memory that this Extractor was fed is left alone, since a later call may read it. Use the
     * tensor that is returned. {@code reuse} may be null.
     */
    public synchronized Tensor extract(String name, Tensor reuse) {
        return extractLast(name, reuse != null && wasFed(reuse) ? null : reuse);
    }

    /** For the last call before closing, which may overwrite an input. */
    synchronized Tensor extractLast(String name, Tensor reuse) {
        int[] layout = new int[Tensor.LAYOUT_LENGTH];
        Native.extract(open(), Native.utf8(name, "name"), layout, inputs);
        Tensor result = Tensor.reusing(reuse, layout);
        Native.takeResult(handle, result.data);
        return result;
    }

    @Override
    public synchronized void close() {
        if (handle != 0) Native.destroyExtractor(handle);
        handle = 0;
        inputs.clear();
    }

    private boolean wasFed(Tensor memory) {
        for (Tensor input : inputs.values()) {
            if (input != null && input.overlaps(memory)) return true;
        }
        return false;
    }

    private long open() {
        if (handle == 0) throw new IllegalStateException("the Extractor is closed");
        return handle;
    }
}
