/* None of these can fail, and each has to be proved. */

void task_parity(void) {
    unsigned x = 5;
    while (any()) x += 8;
    check((x & 5) == 5);
}

void task_linear(void) {
    unsigned n = any(), i, j = 7;
    for (i = 0; i < n; i++) j += 3;
    check(j == 3 * n + 7);
}

void task_geometric_series(void) {
    long long ratio = any(), sum = 1, power = 1;
    while (any()) {
        sum = sum * ratio + 1;
        power *= ratio;
    }
    check(sum * (ratio - 1) == power * ratio - 1);
}

void task_product_in_both_arms(void) {
    unsigned a = any(), b = any(), x = a, y = b, u = b, v = a;
    while (x != y) {
        if (x > y) x -= y, v += u;
        else y -= x, u += v;
    }
    check(x * u + y * v == 2 * a * b);
}

void task_needs_earlier_passes(void) {
    int a = any(), b = any(), c = any();
    if (a == b || b == c || a == c) return;
    while (any()) {
        int first = a;
        a = b, b = c, c = first;
        check(a != b);
    }
}

void task_loop_of_gotos(void) {
    int i = 0, n = any();
    if (n < 0) goto out;
again:
    if (i >= n) goto done;
    i++;
    goto again;
done:
    check(i == n);
out:;
}

enum light { RED, GREEN = 4, AMBER };

void task_state_machine(void) {
    enum light light = RED;
    int moving = 0;
    for (;;) {
        switch (light) {
        case RED:
            if (any()) continue;
            light = GREEN, moving = 1;
            break;
        case GREEN: light = AMBER; break;
        default: light = RED, moving = 0;
        }
        check(light != RED || !moving);
    }
}

static void fill(int *cells, int count, int value) {
    for (int i = 0; i < count; i++) cells[i] = value;
}

void task_heap_and_sum(void) {
    int n = any(), sum = 0;
    if (n < 1 || n > 1000000) return;
    int *cells = malloc(n * sizeof *cells);
    fill(cells, n, 1);
    for (int i = 0; i < n; i++) sum += cells[i];
    check(sum == n);
}

void task_update_in_place(void) {
    int cells[100000000];
    fill(cells, 100000000, 4);
    for (int i = 100000000 - 1; i >= 0; i--) cells[i] += 3;
    for (int i = 0; i < 100000000; i++) check(cells[i] == 7);
}

void task_matrix(void) {
    int grid[3000][2000];
    for (int row = 0; row < 3000; row++)
        for (int column = 0; column < 2000; column++) grid[row][column] = row;
    for (int row = 0; row < 3000; row++)
        for (int column = 0; column < 2000; column++) check(grid[row][column] == row);
}

struct point { int x, y; } points[50000];

void plain_fields(void) {
    for (int i = 0; i < 50000; i++) points[i].y = 2;
    for (int i = 0; i < 50000; i++) check(points[i].x == 0 && points[i].y == 2);
}

void plain_search(void) {
    int cells[70000], i = 0;
    while (i < 70000 && cells[i] != 3) i++;
    for (int j = 0; j < i; j++) check(cells[j] != 3);
}

void plain_walking_pointer(void) {
    char text[5000];
    int count = 0;
    for (char *at = text; at < text + 5000; at++)
        if (*at == ' ') count++;
    check(count <= 5000);
}

void plain_floats(void) {
    float level = 0.5f;
    while (any()) {
        level = any() ? -level : 0.25;
        check(level <= 0.5f && level >= -0.5f);
    }
}
