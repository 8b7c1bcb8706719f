// ---- The runner. Tests go above this line. ----

// These are declared under other names, so that no header can clash with the code under test.
int disprove_fork(void) __asm__("fork");
int disprove_waitpid(int, int *, int) __asm__("waitpid");
int disprove_atexit(void (*)(void)) __asm__("atexit");
int disprove_fflush(void *) __asm__("fflush");
void disprove_exit(int) __asm__("_Exit");
void (*disprove_signal(int, void (*)(int)))(int) __asm__("bsd_signal");

// Every failure ends in abort(), where a debugger stops. A summary would name the sanitizer's own source.
const char *__asan_default_options(void) {
    return "abort_on_error=1:detect_stack_use_after_return=1:print_summary=0:print_legend=0";
}
const char *__ubsan_default_options(void) { return "abort_on_error=1"; }

static struct disprove_test *disprove_current;

static void disprove_say(int failed) {
    disprove_fflush(0);
    __builtin_printf("%s %s\n", failed ? "FAIL" : "PASS", disprove_current->title);
    disprove_fflush(0);
}

static void disprove_finish(int failed) {
    disprove_say(failed);
    disprove_exit(failed != 0);
}

// Code that calls exit() has refused its input, and that is no failure.
static void disprove_pass(void) { disprove_finish(0); }

static void disprove_run(void) {
    disprove_signal(6 /* SIGABRT */, disprove_finish);
    disprove_atexit(disprove_pass);
    disprove_current->body();
    disprove_pass();
}

// Runs the test that is named, or else each test in a process of its own, so that globals start fresh.
int main(int argc, char **argv) {
    int failures = 0;
    for (disprove_current = disprove_tests; disprove_current; disprove_current = disprove_current->later) {
        int ending = -1;
        if (argc > 1) {
            if (__builtin_strcmp(argv[1], disprove_current->title) == 0) disprove_run();
            continue;
        }
        if (disprove_fork() == 0) disprove_run();
        disprove_waitpid(-1, &ending, 0);
        if (ending & 0x7f) disprove_say(1); // another signal ended it
        failures += ending != 0;
    }
    if (argc > 1) __builtin_printf("There is no test named %s\n", argv[1]);
    return argc > 1 ? 2 : failures > 0;
}
