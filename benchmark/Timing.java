// Times Net.run from Java. Arguments: model.param model.bin, then the input's extents, outermost first.
import dunnock.Net;
import dunnock.Options;
import dunnock.Tensor;
import java.io.File;
import java.util.Arrays;

public class Timing {
    public static void main(String[] args) {
        Tensor input = Tensor.allocate(Arrays.stream(args).skip(2).mapToInt(Integer::parseInt).toArray());
        try (Net net = Net.load(new File(args[0]), new File(args[1]), new Options().threads(1))) {
            for (boolean reuse : new boolean[] {true, false}) {
                Tensor output = null;
                double best = Double.MAX_VALUE;
                // The best mean over 50 ms, so that collections count and the JIT's warm-up does not.
                for (int round = 0; round < 20; round++) {
                    long start = System.nanoTime(), now = start, runs = 0;
                    for (; now - start < 50_000_000; now = System.nanoTime(), runs++) {
                        output = net.run(input, reuse ? output : null);
                    }
                    best = Math.min(best, (now - start) / 1e3 / runs);
                }
                System.out.printf("%10.2f us, %s%n", best, reuse ? "reusing the output" : "with a new output");
            }
        }
    }
}
