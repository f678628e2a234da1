package android.app;

import android.content.res.AssetManager;
import android.os.Bundle;
import android.widget.TextView;
import java.io.File;

public class Activity {
    private TextView view;

    /** Only in this mock: starts the activity, and gives its view. */
    public TextView launch() {
        onCreate(null);
        return view;
    }

    protected void onCreate(Bundle state) {}

    public AssetManager getAssets() {
        return new AssetManager(new File("examples/digits"));
    }

    public void setContentView(TextView view) {
        this.view = view;
    }

    public final void runOnUiThread(Runnable action) {
        action.run();
    }
}
