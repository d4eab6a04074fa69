// Two threads, one spinning and one asleep, each below the same chain of calls. The test has one of
// these interpreted, and the others compiled.
public class Layers {
    static volatile long sink;

    static void spin(int rounds) {
        long value = 0;
        while (rounds-- > 0)
            value = value * 31 + rounds;
        sink = value;
    }

    static void inner(int rounds) throws InterruptedException {
        if (rounds <= 0)
            Thread.sleep(-rounds);
        else
            spin(rounds);
        sink++;
    }

    static void interpreted(int rounds) throws InterruptedException {
        inner(rounds);
        sink++;
    }

    static void middle(int rounds) throws InterruptedException {
        interpreted(rounds);
        sink++;
    }

    static void outer(int rounds) throws InterruptedException {
        middle(rounds);
        sink++;
    }

    static void start(String name, int rounds) {
        new Thread(() -> {
            try {
                for (;;)
                    outer(rounds);
            } catch (InterruptedException unused) {
                return;
            }
        }, name).start();
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 30000; i++)
            outer(i % 100);
        start("spinner", 100000000);
        start("sleeper", -1000000);
        System.out.println("ready");
    }
}
