/* Prints one line for each run: its result, or that it failed. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void run(int which);

void finish(unsigned long long result) {
    dprintf(1, "%llu\n", result);
    _exit(0);
}

int main(int count, char **arguments) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int which = 0; which < atoi(arguments[1]); which++) {
        int status;
        if (!fork()) {
            close(2);
            /* A planted fault can spoil a loop's counter. */
            setrlimit(RLIMIT_CPU, &(struct rlimit){2, 2});
            run(which);
            _exit(1);
        }
        wait(&status);
        if (status) dprintf(1, "failed\n");
    }
}
