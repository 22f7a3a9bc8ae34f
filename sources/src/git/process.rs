//! Running git on a bare repository, so that nothing in the repository runs and nobody waits for ever.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use osaurus_schema::text;

use super::GitError;

pub(super) const LONGEST_WAIT: Duration = Duration::from_mins(5);
/// Git is stopped once its list of files is longer, since a few trees that name each other can hold billions.
pub(super) const LONGEST_LISTING: u64 = 48 << 20;

const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
    // After the user's own helpers, and only if GitHub asks. The shell reads the token, so no command line holds it.
    r#"credential.https://github.com.helper=!f() { t=${GH_TOKEN:-$GITHUB_TOKEN}; [ "$1" = get ] && [ -n "$t" ] && printf 'username=x-access-token\npassword=%s\n' "$t"; }; f"#,
];

/// Inside a git hook, these would point our commands at the user's repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Git also asks the askpass program, and ssh then leaves the terminal alone. The user's own ssh command stays.
const NO_PROMPTS: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

/// What git printed, or else its complaint.
pub(super) type Answer = Result<Vec<u8>, String>;

#[derive(Clone, Copy)]
pub(super) struct Git<'a> {
    pub(super) repository: &'a Path,
    pub(super) may_prompt: bool,
}

impl Git<'_> {
    pub(super) fn run(self, arguments: &[&str], input: &str) -> Result<Answer, GitError> {
        let streams = streams(input).map_err(GitError::Scratch)?;
        let mut command = Command::new("git");
        command.env("GIT_DIR", self.repository).env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh").env("LC_ALL", "C");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        if !self.may_prompt {
            command.envs(NO_PROMPTS);
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        // Git that may prompt has to stay in the terminal's process group, where Ctrl-C reaches it.
        let may_stall = !self.may_prompt && matches!(arguments, ["fetch" | "ls-remote", ..]);
        let watchdog = if may_stall { watch(&mut command).map_err(GitError::CannotRun)? } else { None };
        let most = if matches!(arguments, [_, "ls-tree", ..]) { LONGEST_LISTING } else { u64::MAX };
        let answer = self.capture(&mut command, streams, most);
        if let Some(mut watchdog) = watchdog {
            // What git leaves on purpose, such as a cache of credentials, stays.
            if matches!(answer, Ok(Some(_))) {
                let _ = watchdog.kill();
            }
            let _ = watchdog.wait();
        }
        answer.map_err(GitError::CannotRun)?.ok_or(GitError::TimedOut)
    }

    /// An answer of over `most` bytes may be cut short.
    fn capture(
        self,
        command: &mut Command,
        [stdin, stdout, stderr]: [File; 3],
        most: u64,
    ) -> io::Result<Option<Answer>> {
        let mut child = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        // A person may take their time over a password, and can interrupt.
        let is_enough = || stdout.metadata().is_ok_and(|printed| printed.len() > most);
        let status = if self.may_prompt { Some(child.wait()?) } else { wait_or_kill(&mut child, is_enough)? };
        let Some(is_answer) = is_enough().then_some(true).or(status.map(|it| it.success())) else { return Ok(None) };
        let (mut file, mut printed) = (if is_answer { stdout } else { stderr }, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut printed)?;
        Ok(Some(if is_answer { Ok(printed) } else { Err(complaint(&String::from_utf8_lossy(&printed))) }))
    }
}

/// Files, since a pipe can fill up, or be held open by a helper that outlives git.
fn streams(input: &str) -> io::Result<[File; 3]> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    Ok([stdin, stdout, stderr])
}

/// Puts `command` and its helpers in the group of a shell that ends them when its input closes: once it is waited for,
/// or however this process ends.
#[cfg(unix)]
fn watch(command: &mut Command) -> io::Result<Option<Child>> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    // A helper that reads the terminal gets its whole group stopped.
    const SCRIPT: &str = "trap '' TTIN TTOU; read -r _; kill -KILL 0";

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let watchdog = match shell.process_group(0).spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        watchdog => watchdog?,
    };
    command.process_group(watchdog.id().cast_signed());
    Ok(Some(watchdog))
}

#[cfg(not(unix))]
#[expect(clippy::unnecessary_wraps, reason = "it can fail on Unix")]
fn watch(_: &mut Command) -> io::Result<Option<Child>> {
    Ok(None)
}

fn wait_or_kill(child: &mut Child, is_enough: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    while started.elapsed() < LONGEST_WAIT && !is_enough() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep((started.elapsed() / 8).min(Duration::from_millis(100)));
    }
    child.kill()?;
    child.wait().map(|_| None)
}

/// The first paragraph of git's error output, on one line. The rest is general advice.
fn complaint(stderr: &str) -> String {
    let lines = stderr.trim().lines().take_while(|line| !line.is_empty()).filter(|line| !line.contains("askpass"));
    let lines: Vec<_> = lines.map(|line| line.trim_start_matches("fatal: ").trim_end_matches('.')).collect();
    text::shorten(&text::one_line(&lines.join("; ")), 400).into_owned()
}
