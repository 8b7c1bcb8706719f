#include <stdlib.h>

struct hooks { void *(*get)(size_t); void (*put)(void *); };
static const struct hooks hooks = {malloc, free};

struct stack { int *items; unsigned used, room; };
enum status { FAILED, DONE };

enum status stack_init(struct stack *stack, unsigned room) {
    stack->items = hooks.get(room * sizeof(int));
    stack->used = 0;
    stack->room = room;
    if (!stack->items) return FAILED;
    return DONE;
}

void stack_push(struct stack *stack, int item) {
    if (stack->used < stack->room) stack->items[stack->used++] = item;
}

void stack_seek(struct stack *stack, unsigned used) { stack->used = used; }
void stack_drop(struct stack *stack) { hooks.put(stack->items); }
