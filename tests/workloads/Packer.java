import java.lang.management.ManagementFactory;
import java.util.Random;
import java.util.zip.Deflater;

/** java Packer SECONDS: main -> work -> pack -> zlib through JNI, for that much CPU time. */
public class Packer {
    static final byte[] input = new byte[1 << 14], output = new byte[1 << 15];

    static int pack() {
        Deflater deflater = new Deflater();
        deflater.setInput(input);
        deflater.finish();
        int size = deflater.deflate(output);
        deflater.end();
        return size;
    }

    static void work() {
        pack();
    }

    public static void main(String[] arguments) {
        new Random(1).nextBytes(input);
        var threads = ManagementFactory.getThreadMXBean();
        double end = threads.getCurrentThreadCpuTime() + Double.parseDouble(arguments[0]) * 1e9;
        while (threads.getCurrentThreadCpuTime() < end) {
            work();
        }
    }
}
