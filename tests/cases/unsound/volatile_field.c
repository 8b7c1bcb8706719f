/* A device or an interrupt may change a volatile field between two reads. */
struct mailbox { volatile unsigned length; };

int last_weight(const struct mailbox *box) {
    static const int weights[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    if (box->length >= 8) return 0;
    return weights[box->length];
}

/* The same for a volatile static, when the function is main. */
static volatile unsigned pending;
void on_interrupt(void) { pending++; }

int main(void) {
    static const int codes[4] = {0, 1, 2, 3};
    return codes[pending];
}
