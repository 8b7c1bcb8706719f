// The code is for another processor, so its assembly does nothing here, and its handlers are plain functions.
#define volatile(...) ("")
#define __volatile(...) ("")
#define __volatile__(...) ("")
#define __asm(...) __asm__("")
#define interrupt disprove_interrupt
#define __interrupt__ disprove_interrupt
#define naked disprove_naked
#define __naked__ disprove_naked
