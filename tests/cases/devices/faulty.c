#include <stdint.h>

typedef struct {
    volatile uint32_t status;
    uint32_t reserved[2];
    volatile uint8_t data;
    union {
        volatile uint16_t all;
        struct {
            volatile uint16_t mode : 3, busy : 1;
        };
    } control;
} Port;

typedef struct {
    int baud;
} Options;

int is_fast(const Options *options) {
    return options->baud > 9600;
}

#define PORT_A ((Port *)0x40011000u)
#define PORT_B ((Port *)0x20001000u)
#define TICKS (*(volatile uint32_t *)0xe000e018u)
enum { READY = 0x400 };

static uint8_t frame[8], echo[4];
static unsigned received, echoed;

static void on_receive(void) {
    if (PORT_A->status & READY) frame[received++] = PORT_A->data; // fails
}
void (*const vectors[])(void) = {on_receive};

void after_two_waits(void) {
    TICKS = 0;
    while (!(PORT_B->status & READY)) {}
    PORT_B->control.mode = 2;
    while (!PORT_B->control.busy || TICKS & 0x10000) {}
    echo[echoed++] = PORT_B->data; // fails
}

void read_all(Port *port, uint8_t out[4]) {
    for (int at = 0; at <= 4; at++) {
        while (!(port->status & READY)) {}
        out[at] = port->data; // fails
    }
}

typedef struct {
    Port *port;
    Options options;
    uint8_t *next;
    unsigned left;
} Link;

void link_init(Link *link) {
    link->port->control.mode = is_fast(&link->options);
    link->next = 0;
}

void link_expect(Link *link, uint8_t *bytes, unsigned count) {
    if (count == 0) return;
    link->next = bytes;
    link->left = count;
}

void link_on_interrupt(Link *link) {
    if (!link->next || !(link->port->status & READY)) return;
    *link->next++ = link->port->data; // fails
    if (link->left-- == 0) link->next = 0;
}
