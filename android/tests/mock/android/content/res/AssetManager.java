package android.content.res;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** A folder stands for an app's assets. */
public final class AssetManager {
    private final File folder;
    private final ByteBuffer folderBytes; // for libandroid.cpp

    public AssetManager(File folder) {
        this.folder = folder;
        byte[] path = folder.getPath().getBytes(StandardCharsets.UTF_8);
        folderBytes = ByteBuffer.allocateDirect(path.length).put(path);
    }

    public InputStream open(String name) throws IOException {
        return new FileInputStream(new File(folder, name));
    }
}
