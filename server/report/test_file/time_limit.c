// EXPECT_AN_END fails a test that takes over a second of processor time.
int disprove_set_timer(int, const long *, long *) __asm__("setitimer");
void (*disprove_on_signal(int, void (*)(int)))(int) __asm__("bsd_signal");
int disprove_ending_tell(int, const char *, ...) __asm__("dprintf");

static void disprove_time_is_up(int unused) {
    (void)unused;
    disprove_ending_tell(2, "hang: it has not ended after a second\n");
    __builtin_abort();
}

static void disprove_expect_an_end(void) {
    static const long once_in_a_second[] = {0, 0, 1, 0};
    disprove_on_signal(27 /* SIGPROF */, disprove_time_is_up);
    disprove_set_timer(2 /* ITIMER_PROF */, once_in_a_second, 0);
}

#define EXPECT_AN_END() disprove_expect_an_end()
