package dunnock;

import static dunnock.Support.*;
import static org.junit.Assert.*;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class NetTest {
    private static final File DIGITS_GRAPH = new File("examples/digits/digits.param");
    private static final File DIGITS_WEIGHTS = new File("examples/digits/digits.bin");

    @Rule public final TemporaryFolder folder = new TemporaryFolder();

    private static Tensor stroke() {
        Tensor image = Tensor.allocate(1, 16, 16);
        for (int y = 0; y < 16; y++) image.floats().put(16 * y + 7, 1).put(16 * y + 8, 1);
        return image;
    }

    @Test
    public void aTrainedModelReadsADigitOnEachBackEndAndFromEachSource() throws IOException {
        ByteBuffer graph = direct(Files.readAllBytes(DIGITS_GRAPH.toPath()));
        ByteBuffer weights = direct(Files.readAllBytes(DIGITS_WEIGHTS.toPath()));
        try (Net planned = Net.load(DIGITS_GRAPH, DIGITS_WEIGHTS, new Options().threads(2));
                Net plain = Net.load(graph, weights, new Options().backend(Options.Backend.REFERENCE))) {
            assertEquals(Arrays.asList("image"), planned.inputNames());
            assertEquals(Arrays.asList("probabilities"), planned.outputNames());
            float[] probabilities = planned.run(stroke()).toArray();
            assertTrue(probabilities[1] > 0.9);
            assertArrayEquals(plain.run(stroke()).toArray(), probabilities, 1e-5f);
            assertEquals(0, weights.position());
        }
    }

    @Test
    public void shapesAndBatchesCrossInTheirOrder() {
        int[][] shapes = {{5}, {4, 5}, {3, 4, 5}, {2, 3, 4, 5}};
        try (Net net = load(graph("Input in 0 1 x", "Reduction sum 1 1 x y 0=0 1=0 -23303=1,-1 4=1 5=1"))) {
            for (int[] shape : shapes) {
                for (int batch = 1; batch <= 3; batch += 2) {
                    Tensor in = Tensor.wrapBatch(direct(new byte[2000]), batch, shape);
                    float[] sums = new float[in.size() / 5];
                    for (int i = 0; i < in.size(); i++) {
                        in.floats().put(i, i);
                        sums[i / 5] += i;
                    }
                    Tensor out = net.run(in);
                    int[] expected = shape.clone();
                    expected[shape.length - 1] = 1;
                    assertArrayEquals(expected, out.shape());
                    assertEquals(batch, out.batch());
                    assertArrayEquals(sums, out.toArray(), 0);
                }
            }
        }
    }

    @Test
    public void integersFeedAnEmbedding() {
        try (Net net = load(graph("Input in 0 1 x", "Embed table 1 1 x y 0=2 1=2 3=4"), WEIGHTS)) {
            assertArrayEquals(new float[] {3, 4, 1, 2}, net.run(Tensor.of(new int[] {1, 0}, 2)).toArray(), 0);
        }
    }

    @Test
    public void anEmptyTensorCrossesBothWays() {
        try (Net net = load(GRAPH, WEIGHTS); Extractor extractor = net.createExtractor()) {
            assertArrayEquals(new int[] {0}, extractor.input("x", Tensor.allocate(3, 0)).extract("x").shape());
        }
    }

    @Test
    public void aResultReusesOnlyWritableMemoryThatItFits() {
        try (Net net = load(GRAPH, WEIGHTS)) {
            ByteBuffer memory = direct(words(7f, 7f, 7f, 7f));
            assertArrayEquals(PRODUCT, net.run(oneTwo(), Tensor.wrap(memory, 1)).toArray(), 0);
            Tensor readOnly = Tensor.wrap(memory.asReadOnlyBuffer().order(ByteOrder.nativeOrder()), 2);
            assertArrayEquals(PRODUCT, net.run(oneTwo(), readOnly).toArray(), 0);
            assertArrayEquals(new float[] {7, 7, 7, 7}, Tensor.wrap(memory, 4).toArray(), 0);

            memory.position(4);
            Tensor result = net.run(oneTwo(), Tensor.wrap(memory, 3));
            assertArrayEquals(PRODUCT, result.toArray(), 0);
            assertSame(result, net.run(oneTwo(), result));
            memory.rewind();
            assertArrayEquals(new float[] {7, 5, 11, 7}, Tensor.wrap(memory, 4).toArray(), 0);
        }
    }

    @Test
    public void aResultLeavesAloneWhatALaterOneMayRead() {
        String graph = graph("Input in 0 1 state", "BinaryOp add 1 1 state next 0=0 1=1 2=10.0",
                "BinaryOp multiply 1 1 state y 0=2 1=1 2=3.0");
        ByteBuffer memory = direct(words(0f, 0f, 1f, 2f, 0f, 0f));
        Tensor state = Tensor.wrap((ByteBuffer) memory.position(8), 2);
        try (Net net = load(graph)) {
            for (int first = 0; first <= 4; first++) {
                Tensor reuse = Tensor.wrap((ByteBuffer) memory.position(4 * first), 2);
                try (Extractor extractor = net.createExtractor()) {
                    Tensor next = extractor.input("state", state).extract("next", reuse);
                    assertArrayEquals(new float[] {11, 12}, next.toArray(), 0);
                    assertArrayEquals(new float[] {3, 6}, extractor.extract("y").toArray(), 0);
                    assertEquals(first == 0 || first == 4, next == reuse);
                }
            }
        }
        try (Net net = load(GRAPH, WEIGHTS)) {
            assertSame(state, net.run(state, state));
            assertArrayEquals(PRODUCT, state.toArray(), 0);
        }
    }

    @Test
    public void namesPathsAndMessagesNeedNotBeAscii() throws IOException {
        File graph = folder.newFile(NOT_ASCII + ".param");
        File weights = folder.newFile(NOT_ASCII + ".bin");
        Files.write(graph.toPath(), utf8(GRAPH.replace(" x", " " + NOT_ASCII)));
        Files.write(weights.toPath(), WEIGHTS);
        try (Net net = Net.load(graph, weights); Extractor extractor = net.createExtractor()) {
            assertEquals(Arrays.asList(NOT_ASCII), net.inputNames());
            assertArrayEquals(PRODUCT, extractor.input(NOT_ASCII, oneTwo()).extract("y").toArray(), 0);
            assertFails(DunnockException.class, NOT_ASCII, () -> extractor.extract("nothing"));
            assertFails(IllegalArgumentException.class, "NUL", () -> extractor.extract("y\0z"));
            assertThrows(DunnockException.class, () -> extractor.extract("\ud800"));
        }
        assertFails(DunnockException.class, NOT_ASCII + ".param", () -> Net.load(graph, graph));
    }

    @Test
    public void failuresCarryTheEnginesMessage() {
        assertFails(DunnockException.class, "missing.param", () -> Net.load(new File("missing.param"), DIGITS_WEIGHTS));
        assertFails(DunnockException.class, "truncated", () -> load(GRAPH, Arrays.copyOf(WEIGHTS, 8)));
        assertFails(DunnockException.class, "cuda", () -> Net.load(DIGITS_GRAPH, DIGITS_WEIGHTS,
                new Options().backend(Options.Backend.CUDA)));
        assertEquals(DunnockException.FAILED, assertThrows(DunnockException.class, () -> load("")).code());
        Random random = new Random(1);
        for (int i = 0; i < 5; i++) {
            byte[] graph = new byte[100];
            random.nextBytes(graph);
            assertThrows(DunnockException.class, () -> Net.load(direct(graph), direct()));
        }
        try (Net net = load(GRAPH, WEIGHTS)) {
            assertFails(DunnockException.class, "product", () -> net.run(Tensor.allocate(3)));
            assertArrayEquals(PRODUCT, net.run(oneTwo()).toArray(), 0);
        }
        try (Net net = load(graph("Input a 0 1 a", "Input b 0 1 b"))) {
            assertFails(IllegalStateException.class, "[a, b]", () -> net.run(oneTwo()));
        }
    }

    @Test
    public void badBuffersAndShapesAreRefused() {
        Class<IllegalArgumentException> bad = IllegalArgumentException.class;
        assertFails(bad, "not a direct", () -> Tensor.wrap(ByteBuffer.allocate(8).order(ByteOrder.nativeOrder()), 2));
        assertFails(bad, "not a direct", () -> Net.load(ByteBuffer.wrap(utf8(GRAPH)), direct(WEIGHTS)));
        assertFails(bad, "nativeOrder", () -> Tensor.wrap(ByteBuffer.allocateDirect(8), 2));
        assertFails(bad, "needs 12 bytes", () -> Tensor.wrap(noise(11), 3));
        assertFails(bad, "needs 8 bytes", () -> Tensor.wrap((ByteBuffer) noise(8).position(4), 2));
        assertFails(bad, "aligned", () -> Tensor.wrap((ByteBuffer) noise(16).position(1), 2));
        assertFails(bad, "does not fit", () -> Tensor.wrap(noise(8), 65536, 65536, 65536, 65536));
        assertFails(bad, "negative", () -> Tensor.allocate(-1, -2));
        assertFails(bad, "1 to 4", () -> Tensor.allocate());
        assertFails(bad, "1 to 4", () -> Tensor.allocate(1, 1, 1, 1, 1));
        assertFails(bad, "batch", () -> Tensor.wrapBatch(noise(8), 0, 2));
        assertFails(bad, "3 values", () -> Tensor.of(new float[3], 2));
        assertFails(bad, "threads", () -> new Options().threads(0));
    }

    @Test
    public void nullIsRefusedByName() {
        Class<NullPointerException> npe = NullPointerException.class;
        assertFails(npe, "graph", () -> Net.load(null, DIGITS_WEIGHTS));
        assertFails(npe, "weights", () -> Net.load(direct(), null));
        assertFails(npe, "options", () -> Net.load(DIGITS_GRAPH, DIGITS_WEIGHTS, null));
        assertFails(npe, "buffer", () -> Tensor.wrap(null, 1));
        try (Net net = load(GRAPH, WEIGHTS); Extractor extractor = net.createExtractor()) {
            assertFails(npe, "value", () -> net.run(null));
            assertFails(npe, "name", () -> extractor.input(null, oneTwo()));
            assertFails(npe, "name", () -> extractor.extract(null));
        }
    }

    @Test
    public void closingIsFinalAndLeavesTheRestAlive() {
        Net net = load(GRAPH, WEIGHTS);
        Extractor extractor = net.createExtractor();
        net.close();
        net.close();
        assertFails(IllegalStateException.class, "closed", net::createExtractor);
        Tensor result = extractor.input("x", oneTwo()).extract("y");
        extractor.close();
        extractor.close();
        assertFails(IllegalStateException.class, "closed", () -> extractor.input("x", oneTwo()));
        assertFails(IllegalStateException.class, "closed", () -> extractor.extract("y"));
        assertArrayEquals(PRODUCT, result.toArray(), 0);
    }

    @Test
    public void anInputOutlivesItsLastReferenceInJava() {
        // Large enough for its memory to be unmapped if it were collected.
        try (Net net = load(graph("Input in 0 1 x", "Reduction most 1 1 x y 0=4"));
                Extractor extractor = net.createExtractor()) {
            Tensor input = Tensor.allocate(10_000_000);
            input.floats().put(9_999_999, 3);
            extractor.input("x", input);
            input = null;
            System.gc();
            assertArrayEquals(new float[] {3}, extractor.extract("y").toArray(), 0);
        }
    }

    @Test
    public void closingWhileOthersRunGivesThemAResultOrAnException() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(3);
        for (int round = 0; round < 20; round++) {
            Net net = Net.load(DIGITS_GRAPH, DIGITS_WEIGHTS, new Options().threads(1));
            Extractor shared = net.createExtractor();
            Tensor image = stroke();
            float[] expected = net.run(image).toArray();
            CountDownLatch running = new CountDownLatch(3);
            List<Future<?>> runs = new ArrayList<>();
            for (int thread = 0; thread < 3; thread++) {
                boolean own = thread == 0;
                runs.add(threads.submit(() -> assertFails(IllegalStateException.class, "closed", () -> {
                    running.countDown();
                    while (true) {
                        Tensor result = own ? net.run(image) : shared.input("image", image).extract("probabilities");
                        assertArrayEquals(expected, result.toArray(), 0);
                        Thread.yield();
                    }
                })));
            }
            running.await();
            Thread.sleep(round % 3);
            net.close();
            shared.close();
            for (Future<?> run : runs) run.get();
        }
        threads.shutdown();
    }
}
