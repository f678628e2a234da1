package dunnock.sample;

import android.app.Activity;
import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.os.Bundle;
import android.view.Gravity;
import android.widget.TextView;
import dunnock.Assets;
import dunnock.Bitmaps;
import dunnock.DunnockException;
import dunnock.Letterbox;
import dunnock.Net;
import dunnock.PixelFormat;
import java.io.IOException;
import java.io.InputStream;

/** Reads the handwritten digit in the app's assets. */
public final class MainActivity extends Activity {
    @Override
    protected void onCreate(Bundle state) {
        super.onCreate(state);
        TextView view = new TextView(this);
        view.setGravity(Gravity.CENTER);
        setContentView(view);
        new Thread(() -> {
            String answer = classify();
            runOnUiThread(() -> view.setText(answer));
        }).start();
    }

    private String classify() {
        try (Net net = Assets.load(getAssets(), "digits.param", "digits.bin");
                InputStream file = getAssets().open("sample.png")) {
            Bitmap picture = BitmapFactory.decodeStream(file);
            // The model wants ink as 1 on paper as 0.
            Letterbox letterbox = new Letterbox(16, 16, PixelFormat.GRAY).pad(255).mean(255).norm(-1f / 255);
            float[] probabilities = net.run(letterbox.apply(Bitmaps.frame(picture)).tensor()).toArray();
            int best = 0;
            for (int digit = 1; digit < probabilities.length; digit++) {
                if (probabilities[digit] > probabilities[best]) best = digit;
            }
            return "sample.png shows a " + best + " (" + Math.round(100 * probabilities[best]) + "%)";
        } catch (IOException | DunnockException failure) {
            return failure.toString();
        }
    }
}
