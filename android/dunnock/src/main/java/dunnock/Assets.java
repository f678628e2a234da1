package dunnock;

import android.content.res.AssetManager;
import java.util.Objects;

/** Models in an app's assets. */
public final class Assets {
    private Assets() {}

    /** Loads a text graph and its weights. The paths start inside the assets folder. */
    public static Net load(AssetManager assets, String graph, String weights) {
        return load(assets, graph, weights, new Options());
    }

    public static Net load(AssetManager assets, String graph, String weights, Options options) {
        Objects.requireNonNull(assets, "assets");
        byte[] graphPath = Native.utf8(graph, "graph");
        byte[] weightsPath = Native.utf8(weights, "weights");
        return new Net(options, net -> Native.loadAssets(net, assets, graphPath, weightsPath));
    }
}
