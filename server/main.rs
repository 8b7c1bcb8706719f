fn main() -> std::process::ExitCode {
    disprove::run()
}
