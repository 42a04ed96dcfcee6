import java.util.stream.LongStream;

/** Threads, a child process, and a fault that the virtual machine turns into an exception. */
public class Quirks {
    static int[] nothing;

    public static void main(String[] arguments) throws Exception {
        System.out.println(LongStream.rangeClosed(1, 100_000).parallel().sum());
        System.out.println(new ProcessBuilder("sh", "-c", "exit 6").start().waitFor());
        try {
            System.out.println(nothing.length);
        } catch (NullPointerException expected) {
            System.out.println("caught");
        }
        System.exit(3);
    }
}
