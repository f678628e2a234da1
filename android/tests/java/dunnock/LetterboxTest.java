package dunnock;

import static dunnock.Support.*;
import static org.junit.Assert.*;

import java.nio.ByteBuffer;
import org.junit.Test;

public class LetterboxTest {
    // Two rows of four.
    private final Frame gray = Frame.pixels(direct(new byte[] {1, 2, 3, 4, 5, 6, 7, 8}), PixelFormat.GRAY, 4, 2);

    private static float[] values(Letterbox letterbox, Frame frame) {
        return letterbox.apply(frame).tensor().toArray();
    }

    @Test
    public void itPadsAndMapsBoxesBack() {
        Letterbox letterbox = new Letterbox(4, 4, PixelFormat.GRAY).pad(9);
        assertArrayEquals(new float[] {9, 9, 9, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 9}, values(letterbox, gray), 0);
        assertArrayEquals(new float[] {1, 0, 3, 1}, letterbox.apply(gray).toUpright(1, 0, 3, 2), 0);
        assertArrayEquals(new float[] {1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 9, 9, 9, 9, 9},
                values(letterbox.topLeft(), gray), 0);
        assertArrayEquals(new float[] {1, 1, 4, 2}, letterbox.stretch().apply(gray).toUpright(1, 2, 4, 4), 0);
    }

    @Test
    public void itTurnsClockwise() {
        Letterbox tall = new Letterbox(2, 4, PixelFormat.GRAY);
        assertArrayEquals(new float[] {5, 1, 6, 2, 7, 3, 8, 4}, values(tall, gray.withRotation(90)), 0);
        assertArrayEquals(new float[] {4, 8, 3, 7, 2, 6, 1, 5}, values(tall, gray.withRotation(-90)), 0);
        assertArrayEquals(new float[] {0, 1, 1, 2}, tall.apply(gray.withRotation(90)).toStored(0, 0, 1, 1), 0);
        Letterbox wide = new Letterbox(4, 2, PixelFormat.GRAY);
        assertArrayEquals(new float[] {8, 7, 6, 5, 4, 3, 2, 1}, values(wide, gray.withRotation(180)), 0);
        assertArrayEquals(new float[] {4, 3, 2, 1, 8, 7, 6, 5}, values(wide, gray.withOrientation(2)), 0);
    }

    @Test
    public void itReordersAndNormalisesChannelsFromTheBuffersPosition() {
        ByteBuffer rows = direct(new byte[] {0, 10, 20, 30, 0, 40, 50, 60});
        rows.position(1);
        Letterbox letterbox = new Letterbox(1, 2, PixelFormat.BGR).mean(1, 2, 3).norm(2);
        assertArrayEquals(new float[] {58, 118, 36, 96, 14, 74},
                values(letterbox, Frame.pixels(rows, PixelFormat.RGB, 1, 2, 4)), 0);
    }

    @Test
    public void aCameraFrameFollowsTheColourFormula() {
        int w = 6, h = 4;
        ByteBuffer nv21 = noise(w * h * 3 / 2);
        ByteBuffer u = direct(new byte[8]), v = direct(new byte[8]); // planar, with a stride of 5
        float[] expected = new float[3 * w * h];
        for (int i = 0; i < w * h; i++) {
            int row = i / w / 2, column = i % w / 2, pair = w * h + row * w + 2 * column;
            u.put(5 * row + column, nv21.get(pair + 1));
            v.put(5 * row + column, nv21.get(pair));
            int y = 64 * (nv21.get(i) & 255), cb = (nv21.get(pair + 1) & 255) - 128, cr = (nv21.get(pair) & 255) - 128;
            int[] rgb = {y + 90 * cr, y - 46 * cr - 22 * cb, y + 113 * cb};
            for (int c = 0; c < 3; c++) expected[c * w * h + i] = Math.max(0, Math.min(255, rgb[c] >> 6));
        }
        Letterbox letterbox = new Letterbox(w, h, PixelFormat.RGB);
        assertArrayEquals(expected, values(letterbox, Frame.nv21(nv21, w, h)), 0);
        assertArrayEquals(expected, values(letterbox, Frame.yuv420(nv21, u, v, w, h, w, 5, 1)), 0);
    }

    @Test
    public void aLoopKeepsItsMemoryAsTheShapeChanges() {
        Letterbox letterbox = new Letterbox(4, 4, PixelFormat.GRAY).padToMultiple(2);
        Tensor wide = letterbox.apply(gray).tensor();
        assertArrayEquals(new int[] {1, 2, 4}, wide.shape());
        assertSame(wide, letterbox.apply(gray.withRotation(180), wide).tensor());
        assertArrayEquals(new float[] {8, 7, 6, 5, 4, 3, 2, 1}, wide.toArray(), 0);
        Tensor tall = letterbox.apply(gray.withRotation(90), wide).tensor();
        assertArrayEquals(new int[] {1, 4, 2}, tall.shape());
        assertArrayEquals(new float[] {5, 1, 6, 2, 7, 3, 8, 4}, tall.toArray(), 0);
        assertArrayEquals(tall.toArray(), wide.toArray(), 0);
    }

    @Test
    public void badFramesAreRefused() {
        Class<IllegalArgumentException> bad = IllegalArgumentException.class;
        ByteBuffer some = noise(100);
        assertFails(bad, "needs 12 bytes", () -> Frame.pixels(noise(11), PixelFormat.RGB, 2, 2));
        assertFails(bad, "stride of -6", () -> Frame.pixels(some, PixelFormat.RGB, 2, 2, -6));
        assertFails(bad, "stride", () -> Frame.pixels(some, PixelFormat.RGBA, 1 << 30, 1));
        assertFails(bad, "not a direct", () -> Frame.nv21(ByteBuffer.allocate(6), 2, 2));
        assertFails(bad, "needs 24 bytes", () -> Frame.nv21(noise(23), 4, 4));
        assertFails(bad, "needs", () -> Frame.nv21(some, 65536, 65536));
        assertFails(bad, "even", () -> Frame.nv21(some, 3, 2));
        assertFails(bad, "v needs 11 bytes", () -> Frame.yuv420(some, some, noise(10), 5, 3, 5, 6, 2));
        assertFails(bad, "chromaStep", () -> Frame.yuv420(some, some, some, 2, 2, 2, 2, 0));
        assertFails(bad, "size", () -> Frame.pixels(some, PixelFormat.RGB, 0, 2));
        assertFails(bad, "90", () -> gray.withRotation(45));
        assertFails(bad, "EXIF", () -> gray.withOrientation(9));
        assertFails(bad, "2 values", () -> new Letterbox(1, 1, PixelFormat.RGB).mean(1, 2));
        assertFails(bad, "does not fit", () -> new Letterbox(1 << 20, 1 << 20, PixelFormat.RGB).apply(gray));
        assertFails(NullPointerException.class, "u", () -> Frame.yuv420(some, null, some, 2, 2, 2, 2, 1));
        assertFails(NullPointerException.class, "frame", () -> new Letterbox(1, 1, PixelFormat.RGB).apply(null));
    }
}
