package dunnock;

import java.io.File;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/** A loaded model. Any number of threads may run it at once. Its native memory lasts until it is closed. */
public final class Net implements AutoCloseable {
    interface Loader {
        void load(long net);
    }

    private final List<String> inputNames;
    private final List<String> outputNames;
    private long handle; // 0 once closed

    Net(Options options, Loader loader) {
        Objects.requireNonNull(options, "options");
        long net = Native.createNet(options.backend.ordinal(), options.precision.ordinal(), options.threads);
        try {
            loader.load(net);
            inputNames = lines(Native.names(net, false));
            outputNames = lines(Native.names(net, true));
            handle = net;
        } finally {
            if (handle == 0) Native.destroyNet(net);
        }
    }

    /** Loads a text graph (.param) and its weights (.bin). */
    public static Net load(File graph, File weights) {
        return load(graph, weights, new Options());
    }

    public static Net load(File graph, File weights, Options options) {
        byte[] graphPath = Native.utf8(Objects.requireNonNull(graph, "graph").getPath(), "the graph's path");
        byte[] weightsPath = Native.utf8(Objects.requireNonNull(weights, "weights").getPath(), "the weights' path");
        return new Net(options, net -> Native.loadFiles(net, graphPath, weightsPath));
    }

    /** The same from direct buffers, each from its position to its limit. They are not needed afterwards. */
    public static Net load(ByteBuffer graph, ByteBuffer weights) {
        return load(graph, weights, new Options());
    }

    public static Net load(ByteBuffer graph, ByteBuffer weights, Options options) {
        ByteBuffer graphBytes = Native.directSlice(graph, "graph");
        ByteBuffer weightsBytes = Native.directSlice(weights, "weights");
        return new Net(options, net -> Native.loadBuffers(net, graphBytes, weightsBytes));
    }

    public List<String> inputNames() {
        return inputNames;
    }

    public List<String> outputNames() {
        return outputNames;
    }

    /** The state of one inference. It keeps working after this Net is closed. */
    public synchronized Extractor createExtractor() {
        if (handle == 0) throw new IllegalStateException("the Net is closed");
        return new Extractor(handle);
    }

    /** Runs a model that has one input and one output. */
    public Tensor run(Tensor input) {
        return run(input, null);
    }

    /** With {@code reuse} as in {@link Extractor#extract(String, Tensor)}, except that it may be the input. */
    public Tensor run(Tensor input, Tensor reuse) {
        if (inputNames.size() != 1 || outputNames.size() != 1) {
            throw new IllegalStateException("run needs one input and one output, but the model has " + inputNames
                    + " and " + outputNames + "; use createExtractor");
        }
        try (Extractor extractor = createExtractor()) {
            return extractor.input(inputNames.get(0), input).extractLast(outputNames.get(0), reuse);
        }
    }

    /** Frees the model once its last Extractor is closed too. Runs in progress finish. */
    @Override
    public synchronized void close() {
        if (handle != 0) Native.destroyNet(handle);
        handle = 0;
    }

    private static List<String> lines(byte[] text) {
        if (text.length == 0) return Collections.emptyList();
        return Collections.unmodifiableList(Arrays.asList(new String(text, StandardCharsets.UTF_8).split("\n")));
    }
}
