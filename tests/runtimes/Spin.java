/** Spends its time in one hot method. With an argument, it says so and never ends. */
public class Spin {
    static int hotLoop(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum = sum * 31 + i;
        return sum;
    }

    public static void main(String[] arguments) {
        int sum = 0;
        for (int round = 0; round < 400 || arguments.length > 0; round++) {
            sum += hotLoop(1_000_000);
            if (round == 399) System.out.println(sum);
        }
    }
}
