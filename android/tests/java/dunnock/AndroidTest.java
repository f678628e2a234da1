package dunnock;

import static dunnock.Support.*;
import static org.junit.Assert.*;

import android.content.res.AssetManager;
import android.graphics.Bitmap;
import dunnock.sample.MainActivity;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** What exists only on Android, against the mocks: in Java, and in C++ through ncnn_app.cpp. */
public class AndroidTest {
    static {
        System.loadLibrary("android");
        System.loadLibrary("ncnn_app");
    }

    private static final int RGB = 1, BGR = 2, GRAY = 3, RGBA2RGB = 0x10004;
    private static final byte[] BINARY_GRAPH =
            words(7767517, 2, 2, 16, 0, 1, 0, -233, 15, 1, 1, 0, 1, 0, 2, 2, 4, -233);

    @Rule public final TemporaryFolder folder = new TemporaryFolder();
    private AssetManager assets;

    private static native int held();
    private static native String takeLog();
    private static native float[] runByPath(AssetManager assets, boolean binary);
    private static native float[] runOpenAsset(AssetManager assets, boolean binary);
    private static native float[] fromBitmap(Bitmap bitmap, int type, int... numbers);

    @Before
    public void start() {
        assets = new AssetManager(folder.getRoot());
        takeLog();
    }

    @After
    public void nothingStaysOpenOrLocked() {
        assertEquals(0, held());
    }

    private void write(String name, byte[]... parts) throws IOException {
        File file = new File(folder.getRoot(), name);
        Files.write(file.toPath(), new byte[0]);
        for (byte[] part : parts) Files.write(file.toPath(), part, StandardOpenOption.APPEND);
    }

    /** Channel c of pixel (x, y) is 50 c + 10 y + x. */
    private static Bitmap numbered(int width, int height) {
        Bitmap bitmap = Bitmap.createBitmap(width, height, Bitmap.Config.ARGB_8888);
        for (int y = 0; y < height; y++) {
            for (int i = 0; i < 4 * width; i++) {
                bitmap.pixels.put(y * bitmap.stride + i, (byte) (i % 4 * 50 + 10 * y + i / 4));
            }
        }
        return bitmap;
    }

    @Test
    public void theSampleAppReadsItsDigit() throws Exception {
        assertContains(new MainActivity().launch().text.get(), "shows a 2");
    }

    @Test
    public void javaLoadsAssets() throws IOException {
        write(NOT_ASCII, utf8(GRAPH));
        write("weights", WEIGHTS);
        write("short", Arrays.copyOf(WEIGHTS, 8));
        try (Net net = Assets.load(assets, NOT_ASCII, "weights")) {
            assertArrayEquals(PRODUCT, net.run(oneTwo()).toArray(), 0);
        }
        assertFails(DunnockException.class, "no asset 'absent'", () -> Assets.load(assets, NOT_ASCII, "absent"));
        assertFails(DunnockException.class, "short: ", () -> Assets.load(assets, NOT_ASCII, "short"));
        assertFails(DunnockException.class, "this is a text graph", () -> Assets.load(assets, NOT_ASCII, NOT_ASCII));
        assertFails(NullPointerException.class, "assets", () -> Assets.load(null, "a", "b"));
    }

    @Test
    public void cppLoadsAssetsByPathAndWhenOpen() throws IOException {
        write("weights", WEIGHTS);
        for (boolean binary : new boolean[] {false, true}) {
            byte[] graph = binary ? BINARY_GRAPH : utf8(GRAPH);
            write("graph", graph);
            write("both", graph, WEIGHTS);
            assertArrayEquals(PRODUCT, runByPath(assets, binary), 0);
            assertArrayEquals(PRODUCT, runOpenAsset(assets, binary), 0);
        }
        assertEquals("", takeLog());
    }

    @Test
    public void errorsAndWarningsGoToLogcat() throws IOException {
        assertEquals(0, runByPath(assets, false).length);
        assertContains(takeLog(), "E/dunnock: there is no asset 'graph'");
        assertEquals(0, runByPath(null, false).length);
        assertContains(takeLog(), "E/dunnock: the asset manager is null");
        assertEquals(0, runOpenAsset(assets, true).length);
        assertContains(takeLog(), "E/dunnock: the asset is null");
        write("graph", utf8(GRAPH));
        write("weights", WEIGHTS, WEIGHTS);
        assertArrayEquals(PRODUCT, runByPath(assets, false), 0);
        assertContains(takeLog(), "W/dunnock: weights: 20 bytes are left over");
    }

    @Test
    public void cppReadsBitmaps() {
        assertArrayEquals(new float[] {100, 110, 50, 60, 0, 10}, fromBitmap(numbered(1, 2), BGR), 0);
        assertArrayEquals(new float[] {1, 1, 51, 51, 101, 101}, fromBitmap(numbered(3, 1), RGB, 1, 2), 0);
        assertArrayEquals(new float[] {21, 22, 71, 72, 121, 122}, fromBitmap(numbered(4, 3), RGB, 1, 2, 2, 1), 0);
        assertArrayEquals(new float[] {12, 62, 112}, fromBitmap(numbered(4, 3), RGB, 1, 0, 3, 3, 1, 1), 0);
        Bitmap alpha = Bitmap.createBitmap(1, 2, Bitmap.Config.ALPHA_8);
        alpha.pixels.put(alpha.stride, (byte) 7);
        assertArrayEquals(new float[] {0, 7}, fromBitmap(alpha, GRAY), 0);

        assertEquals(0, fromBitmap(numbered(2, 2), RGB, 1, 1, 2, 2).length);
        assertContains(takeLog(), "not within");
        assertEquals(0, fromBitmap(numbered(2, 2), RGBA2RGB).length);
        assertContains(takeLog(), "not a plain one");
        assertEquals(0, fromBitmap(null, RGB).length);
        assertContains(takeLog(), "the Bitmap is null");
    }

    @Test
    public void aBitmapGoesInAndOutOfJava() {
        Bitmap bitmap = numbered(3, 2);
        Tensor tensor = new Letterbox(3, 2, PixelFormat.BGRA).apply(Bitmaps.frame(bitmap)).tensor();
        assertEquals(112, tensor.floats().get(5), 0);
        assertEquals(bitmap.pixels, Bitmaps.toBitmap(tensor, PixelFormat.BGRA).pixels);
        Bitmaps.draw(Tensor.of(new float[] {1, 2, 300}, 3, 1, 1), PixelFormat.RGB, bitmap);
        assertEquals(0x0102ffff, bitmap.pixels.getInt(bitmap.stride + 8));
    }

    @Test
    public void unusableBitmapsAreRefused() {
        Letterbox letterbox = new Letterbox(2, 2, PixelFormat.RGB);
        Tensor tensor = Tensor.allocate(3, 2, 2);
        for (Bitmap.Config config : Arrays.asList(Bitmap.Config.RGB_565, Bitmap.Config.HARDWARE)) {
            Bitmap bitmap = Bitmap.createBitmap(2, 2, config);
            assertFails(DunnockException.class, "Bitmap.copy", () -> letterbox.apply(Bitmaps.frame(bitmap)));
            assertFails(DunnockException.class, "Bitmap.copy", () -> Bitmaps.draw(tensor, PixelFormat.RGB, bitmap));
        }
        Bitmap bitmap = numbered(2, 2);
        assertFails(DunnockException.class, "4 planes", () -> Bitmaps.draw(tensor, PixelFormat.RGBA, bitmap));
        assertFails(IllegalArgumentException.class, "not an image", () -> Bitmaps.toBitmap(oneTwo(), PixelFormat.GRAY));
        bitmap.mutable = false;
        assertFails(IllegalArgumentException.class, "immutable", () -> Bitmaps.draw(tensor, PixelFormat.RGB, bitmap));
        Frame frame = Bitmaps.frame(bitmap);
        bitmap.recycle();
        assertFails(IllegalStateException.class, "recycled", () -> letterbox.apply(frame));
        assertFails(NullPointerException.class, "bitmap", () -> Bitmaps.frame(null));
    }
}
