//! The language server, through the protocol and through real editors.

mod budgets;
mod cancel;
pub mod client;
mod editor;
mod eglot;
mod faults;
mod features;
mod fixes;
mod helix;
mod neovim;
mod preconditions;
mod projects;
mod soak;
mod wording;
mod workspace;

const MONTH: &str = "\
static const int days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

int days_in(int month) {
    if (month < 1 || month > 12) return 0;
    return days[month];
}

int half(int n) {
    return n / 2;
}
";

/// It has no failure and is too hard to prove, so its check lasts for the whole budget.
const ENDLESS: &str = "\
unsigned steps(unsigned long n) {
    unsigned count = 0;
    for (; n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
    return 1000000 / (count + 1);
}
";
