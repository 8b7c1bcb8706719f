/* Linked before the checked code with END=first, and after it with END=last. The linker keeps that
   order, so the two mark out the variables to restore between runs. */
#define NAMED(section, end) disprove_##section##_##end
#define MARKER(section, end) NAMED(section, end)

char MARKER(data, END)[1] = {1};
char MARKER(bss, END)[1];
