/* Only one branch writes the period, so the other reads the caller's. */
struct timer { int period, ticks; };

int rate(struct timer *timer, int reset) {
    if (reset) timer->period = 9;
    return 1000 / (timer->period + 1);
}
