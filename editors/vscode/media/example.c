static const int days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

/* Months count from 1. */
int quarter_of(int month) {
    if (month < 1 || month > 12) return 0;
    return (month - 1) / 3 + 1;
}

int days_in(int month) {
    if (month < 1 || month > 12) return 0;
    return days[month];
}
