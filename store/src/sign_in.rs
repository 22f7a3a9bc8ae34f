//! The place in the vault for one server's OAuth tokens.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use osaurus_schema::secret::SecretUse;
use secrecy::SecretString;

use crate::files::{io_error, private_file};
use crate::{Environment, SecretError, Slot, Store, StoreError};

/// It has a connection of its own, since tokens are refreshed in the background.
#[derive(Debug)]
pub struct SignIn {
    store: Store,
    environment: Environment,
    slot: Slot,
    lock_file: PathBuf,
}

impl SignIn {
    pub fn open(data_folder: &Path, environment: &Environment, sign_in: &SecretUse) -> Result<Self, StoreError> {
        Ok(Self {
            store: Store::open_or_create(data_folder)?,
            environment: environment.clone(),
            slot: Slot::bound(sign_in),
            lock_file: data_folder.join(format!("{}.lock", sign_in.reference.name())),
        })
    }

    /// Knowing that takes no key.
    pub fn exists(&self) -> Result<bool, StoreError> {
        Ok(self.store.slots()?.0.contains(&self.slot))
    }

    pub fn get(&self) -> Result<Option<SecretString>, SecretError> {
        self.store.vault(&self.environment)?.map_or(Ok(None), |vault| vault.get(&self.slot))
    }

    pub fn put(&self, tokens: &SecretString) -> Result<(), SecretError> {
        let transaction = self.store.write()?;
        transaction.vault(&self.environment)?.put(&self.slot, tokens)?;
        Ok(transaction.commit()?)
    }

    /// A lock across processes, held until the file is dropped. `None` while another has it.
    pub fn try_lock(&self) -> Result<Option<File>, StoreError> {
        let file = private_file().open(&self.lock_file).map_err(io_error(&self.lock_file))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(io_error(&self.lock_file)(error)),
        }
    }
}
