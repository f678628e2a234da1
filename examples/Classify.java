// Reads a dark digit that fills a light picture. docs/java.md says how to run it.
import dunnock.Frame;
import dunnock.Letterbox;
import dunnock.Net;
import dunnock.PixelFormat;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;

public class Classify {
    public static void main(String[] args) throws IOException {
        File file = new File(args.length > 0 ? args[0] : "examples/digits/sample.png");
        BufferedImage picture = ImageIO.read(file);
        if (picture == null) throw new IOException(file + " is not a picture");
        int width = picture.getWidth(), height = picture.getHeight();
        // A new buffer is big-endian, so each 0xAARRGGBB, shifted up by a byte, lands as R, G, B, 0.
        ByteBuffer pixels = ByteBuffer.allocateDirect(4 * width * height);
        for (int argb : picture.getRGB(0, 0, width, height, null, 0, width)) pixels.putInt(argb << 8);
        pixels.rewind();

        // The model wants ink as 1 on paper as 0.
        Letterbox letterbox = new Letterbox(16, 16, PixelFormat.GRAY).pad(255).mean(255).norm(-1f / 255);
        Frame frame = Frame.pixels(pixels, PixelFormat.RGBA, width, height);
        List<String> labels = Files.readAllLines(Paths.get("examples/digits/labels.txt"));
        try (Net net = Net.load(new File("examples/digits/digits.param"), new File("examples/digits/digits.bin"))) {
            float[] probabilities = net.run(letterbox.apply(frame).tensor()).toArray();
            IntStream.range(0, probabilities.length).boxed()
                    .sorted((a, b) -> Float.compare(probabilities[b], probabilities[a])).limit(3)
                    .forEach(i -> System.out.printf("%-6s%6.1f%%%n", labels.get(i), 100 * probabilities[i]));
        }
    }
}
