package dunnock;

import java.util.Objects;

/** How a {@link Net} runs. Loading copies them. */
public final class Options {
    // Both enums are in the order of dunnock/option.h.
    public enum Backend { AUTO, REFERENCE, CPU, VULKAN, CUDA }

    /** The lowest precision that a back end may compute in. */
    public enum Precision { FP32, FP16, BF16 }

    Backend backend = Backend.CPU;
    Precision precision = Precision.FP32;
    int threads = 0; // the engine's default

    public Options backend(Backend backend) {
        this.backend = Objects.requireNonNull(backend, "backend");
        return this;
    }

    public Options precision(Precision precision) {
        this.precision = Objects.requireNonNull(precision, "precision");
        return this;
    }

    public Options threads(int threads) {
        if (threads < 1) throw new IllegalArgumentException("threads is " + threads + ", but must be at least 1");
        this.threads = threads;
        return this;
    }
}
