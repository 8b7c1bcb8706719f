/* Runs a program natively on every sequence of draws. */
#include <setjmp.h>
#include <stdio.h>

static unsigned tape[64], limit[64], drawn;
static jmp_buf failed;

int __disprove_i32(unsigned site) { return (int)site; }
void __disprove_fail(const char *what) { longjmp(failed, what != 0); }

unsigned __disprove_choice(unsigned site, unsigned most) {
    limit[drawn] = most + site;
    return tape[drawn++];
}

static int can_fail(void (*program)(void)) {
    for (unsigned i = 0; i < 64; i++) tape[i] = 0;
    if (setjmp(failed)) return 1;
    do {
        drawn = 0;
        program();
        while (drawn > 0 && tape[drawn - 1] == limit[drawn - 1]) tape[--drawn] = 0;
    } while (drawn > 0 && ++tape[drawn - 1]);
    return 0;
}
