//! A layout as the arguments of macOS's `sandbox-exec`.

use std::ffi::OsString;
use std::path::PathBuf;

use super::layout::{Layout, Visibility};

/// The keychain's services are not among those allowed.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))"#;

const NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-inbound network-bind (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd")
    (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"#;

/// Nothing can be made at the paths in `absent`.
pub(super) fn arguments(layout: &Layout, absent: &[PathBuf], has_host_network: bool) -> Vec<OsString> {
    let mut profile = vec![BASE.to_owned()];
    profile.extend(has_host_network.then(|| NETWORK.into()));
    let mut arguments = Vec::new();
    let rules = layout.rules().chain(absent.iter().map(|path| (path.as_path(), Visibility::ReadOnly)));
    // A later rule overrides an earlier one. Paths go in as parameters, so that none needs quoting.
    for (number, (path, visibility)) in rules.enumerate() {
        let mut parameter = OsString::from(format!("-DPATH_{number}="));
        parameter.push(path);
        arguments.push(parameter);
        let (read, write) = match visibility {
            Visibility::Hidden => ("deny", "deny"),
            Visibility::ReadOnly => ("allow", "deny"),
            Visibility::Writable => ("allow", "allow"),
        };
        let path = format!(r#"(param "PATH_{number}")"#);
        profile.push(format!("({read} file-read-data file-read-xattr (subpath {path}))"));
        // Like a mount, it cannot be moved or removed.
        profile.push(format!("({write} file-write* (subpath {path})) (deny file-write-unlink (literal {path}))"));
    }
    arguments.extend(["-p".into(), profile.join("\n").into(), "--".into()]);
    arguments
}
