package android.graphics;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.InputStream;
import javax.imageio.ImageIO;

public class BitmapFactory {
    /** This mock reads only gray pictures. */
    public static Bitmap decodeStream(InputStream stream) {
        try {
            BufferedImage image = ImageIO.read(stream);
            Bitmap bitmap = Bitmap.createBitmap(image.getWidth(), image.getHeight(), Bitmap.Config.ARGB_8888);
            for (int y = 0; y < bitmap.height; y++) {
                for (int x = 0; x < bitmap.width; x++) {
                    int gray = image.getRaster().getSample(x, y, 0);
                    bitmap.pixels.putInt(y * bitmap.stride + 4 * x, gray * 0x01010100 | 255);
                }
            }
            return bitmap;
        } catch (IOException failure) {
            return null;
        }
    }
}
