package dunnock;

import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import org.junit.function.ThrowingRunnable;

final class Support {
    /** With WEIGHTS it takes (1, 2) to (5, 11). */
    static final String GRAPH = graph("Input in 0 1 x", "InnerProduct product 1 1 x y 0=2 2=4");
    static final byte[] WEIGHTS = words(0, 1f, 2f, 3f, 4f);
    static final float[] PRODUCT = {5, 11};
    /** Modified UTF-8 spells the last character differently. */
    static final String NOT_ASCII = "é模型😀";

    private Support() {}

    /** Of layers that have one output each. */
    static String graph(String... layers) {
        return "7767517\n" + layers.length + " " + layers.length + "\n" + String.join("\n", layers) + "\n";
    }

    static byte[] words(Number... values) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(ByteOrder.LITTLE_ENDIAN);
        for (Number value : values) {
            bytes.putInt(value instanceof Float ? Float.floatToIntBits(value.floatValue()) : value.intValue());
        }
        return bytes.array();
    }

    static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    static ByteBuffer direct(byte... bytes) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(bytes.length).order(ByteOrder.nativeOrder());
        buffer.put(bytes).rewind();
        return buffer;
    }

    static ByteBuffer noise(int count) {
        byte[] bytes = new byte[count];
        new Random(count).nextBytes(bytes);
        return direct(bytes);
    }

    static Net load(String graph, byte... weights) {
        return Net.load(direct(utf8(graph)), direct(weights));
    }

    static Tensor oneTwo() {
        return Tensor.of(new float[] {1, 2}, 2);
    }

    static void assertContains(String text, String part) {
        assertTrue("\"" + text + "\" lacks \"" + part + "\"", text.contains(part));
    }

    static void assertFails(Class<? extends Throwable> type, String part, ThrowingRunnable action) {
        assertContains(assertThrows(type, action).getMessage(), part);
    }
}
