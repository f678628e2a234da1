package android.widget;

import android.app.Activity;
import java.util.concurrent.CompletableFuture;

public class TextView {
    /** Only in this mock. */
    public final CompletableFuture<String> text = new CompletableFuture<>();

    public TextView(Activity context) {}

    public void setGravity(int gravity) {}

    public final void setText(CharSequence text) {
        this.text.complete(text.toString());
    }
}
