//! The vault's key: where it is kept, and making it once.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chacha20poly1305::aead::Generate;
use chacha20poly1305::{Key, KeyInit, XChaCha20Poly1305};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Environment;
use crate::files::{create_private_folder, lock};
use crate::keyring::{self, KeyringError};

const VARIABLE: &str = "OSAURUS_VAULT_KEY";
/// The key is hashed, not stretched, so it must be too long to guess.
const SHORTEST_KEY: usize = 32;
const SERVICE: &str = "osaurus-cli";
const ACCOUNT: &str = "vault-key";

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("{VARIABLE} has fewer than {SHORTEST_KEY} characters")]
    TooShort,
    #[error("the vault's key is in the OS keyring, but {0}")]
    Keyring(KeyringError),
    #[error("the vault's key is missing from {0}")]
    Missing(Place),
    #[error("the key in {found} is not this vault's, which came from {expected}")]
    Wrong { found: Place, expected: Place },
    #[error("cannot keep the vault's key in {}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot read the vault's key from {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("there is no keyring and no home folder to keep the vault's key in")]
    Homeless,
}

impl KeyError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::TooShort => "make one with `openssl rand -base64 32`",
            Self::Keyring(_) => {
                "work in a session that has the keyring unlocked, or set OSAURUS_VAULT_KEY to the keyring's item \
                 osaurus-cli/vault-key"
            }
            Self::Missing(_) | Self::Wrong { .. } => {
                "bring the key back, there or in OSAURUS_VAULT_KEY. If it is lost, `osaurus secret delete` each secret \
                 that `osaurus secret list` shows in the vault, and set them again; a signing key goes with \
                 `osaurus template whoami --forget`, and the server's keys with `osaurus key --forget`"
            }
            Self::Unreadable { .. } => "mend that file or its permissions, or set OSAURUS_VAULT_KEY to the key",
            Self::File { .. } | Self::Homeless => "set OSAURUS_VAULT_KEY, as in `openssl rand -base64 32`",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Variable,
    Keyring,
    File(PathBuf),
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Variable => f.write_str(VARIABLE),
            Self::Keyring => f.write_str("the OS keyring"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// What a store records about its key.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct KeyRecord {
    pub(super) place: Place,
    /// Tells a wrong key from a damaged secret.
    fingerprint: String,
}

pub(super) struct VaultKey {
    pub(super) cipher: XChaCha20Poly1305,
    pub(super) record: KeyRecord,
}

impl VaultKey {
    fn new(text: &str, place: Place) -> Self {
        let derive = |purpose: &str| Sha256::new().chain_update(purpose).chain_update(text.trim()).finalize();
        let fingerprint = BASE64_STANDARD.encode(&derive("osaurus vault fingerprint\0")[..12]);
        Self {
            cipher: XChaCha20Poly1305::new(&derive("osaurus vault key\0")),
            record: KeyRecord { place, fingerprint },
        }
    }

    /// The key that a store recorded. Never makes one.
    pub(super) fn find(record: &KeyRecord, environment: &Environment) -> Result<Self, KeyError> {
        let users_file = || key_file(environment).map_or(Ok(None), |path| Self::from_file(&path));
        let found = match (Self::from_variable(environment)?, &record.place) {
            (Some(key), _) => Some(key),
            // The user has brought it from another machine, or their home has moved.
            _ if let Ok(Some(key)) = users_file()
                && key.record.fingerprint == record.fingerprint =>
            {
                Some(key)
            }
            (None, Place::Variable) => None,
            (None, Place::Keyring) => Self::from_keyring().map_err(KeyError::Keyring)?,
            (None, Place::File(path)) => Self::from_file(path)?.map_or_else(users_file, |key| Ok(Some(key)))?,
        };
        match found {
            None => Err(KeyError::Missing(record.place.clone())),
            Some(key) if key.record.fingerprint == record.fingerprint => Ok(key),
            Some(key) => Err(KeyError::Wrong { found: key.record.place, expected: record.place.clone() }),
        }
    }

    /// The user's key, which is made if there is none yet.
    pub(super) fn find_or_make(environment: &Environment) -> Result<Self, KeyError> {
        if let Some(key) = Self::from_variable(environment)? {
            return Ok(key);
        }
        let path = key_file(environment).ok_or(KeyError::Homeless)?;
        let failed = |source| KeyError::File { path: path.clone(), source };
        let folder = path.parent().unwrap_or(&path);
        // Two stores that are first used at once must end up with one key.
        let _lock = create_private_folder(folder).and_then(|()| lock(&path.with_extension("lock"))).map_err(failed)?;
        if let Some(key) = Self::from_file(&path)? {
            return Ok(key);
        }
        let fresh = SecretString::from(BASE64_STANDARD.encode(Key::generate()));
        match Self::from_keyring() {
            Ok(Some(key)) => return Ok(key),
            Ok(None) if keyring::set(SERVICE, ACCOUNT, &fresh).is_ok() => {
                return Ok(Self::new(fresh.expose_secret(), Place::Keyring));
            }
            Ok(None) | Err(KeyringError::Absent(_)) => {}
            // The keyring may hold the key, so making another could leave the user with two.
            Err(error) => return Err(KeyError::Keyring(error)),
        }
        write_new(folder, &path, &fresh).map_err(failed)?;
        Ok(Self::new(fresh.expose_secret(), Place::File(path)))
    }

    pub(super) fn from_variable(environment: &Environment) -> Result<Option<Self>, KeyError> {
        match environment.get(VARIABLE) {
            Some(text) if text.len() < SHORTEST_KEY => Err(KeyError::TooShort),
            text => Ok(text.map(|text| Self::new(text, Place::Variable))),
        }
    }

    fn from_keyring() -> Result<Option<Self>, KeyringError> {
        Ok(keyring::get(SERVICE, ACCOUNT)?.map(|text| Self::new(text.expose_secret(), Place::Keyring)))
    }

    fn from_file(path: &Path) -> Result<Option<Self>, KeyError> {
        let failed = |source| KeyError::Unreadable { path: path.to_owned(), source };
        match fs::read_to_string(path) {
            Ok(text) if text.trim().len() < SHORTEST_KEY => Err(failed(io::Error::other("the file holds no key"))),
            Ok(text) => Ok(Some(Self::new(&text, Place::File(path.to_owned())))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(source) => Err(failed(source)),
        }
    }
}

fn key_file(environment: &Environment) -> Option<PathBuf> {
    environment.config_folder.as_ref().map(|folder| folder.join("vault.key"))
}

/// The file appears whole and private, and is on disk before any secret depends on it.
fn write_new(folder: &Path, path: &Path, key: &SecretString) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", key.expose_secret())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    #[cfg(unix)]
    fs::File::open(folder)?.sync_all()?;
    Ok(())
}
