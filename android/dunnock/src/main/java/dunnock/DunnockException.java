package dunnock;

import java.nio.charset.StandardCharsets;

/** A failure in the engine, with its message. */
public final class DunnockException extends RuntimeException {
    public static final int FAILED = -1;
    public static final int OUT_OF_MEMORY = -100;
    public static final int OUT_OF_DEVICE_MEMORY = -101;
    public static final int DEVICE_LOST = -102;

    private static final long serialVersionUID = 1;

    private final int code;

    // Called through JNI.
    DunnockException(int code, byte[] message) {
        super(new String(message, StandardCharsets.UTF_8));
        this.code = code;
    }

    /** One of the constants above. */
    public int code() {
        return code;
    }
}
