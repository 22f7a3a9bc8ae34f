//! Saved templates, and which templates the Orchestrator may use.

use std::collections::{BTreeMap, HashSet};

use osaurus_schema::{EcoString, Templates, View, name};
use osaurus_sources::template::{self, Template};
use rusqlite::Connection;

use crate::entries::{from_json, to_json};
use crate::{Store, StoreError};

/// Every template of this machine, by name. A saved one takes the place of a starter with its name.
#[derive(Debug)]
pub struct Library(BTreeMap<EcoString, Listed>);

#[derive(Debug)]
pub struct Listed {
    pub template: Template,
    pub is_starter: bool,
    /// Whether the Orchestrator may use it.
    pub is_allowed: bool,
}

impl Library {
    /// What there is without a store.
    pub fn of_starters() -> Self {
        Self::new(Vec::new(), &HashSet::new())
    }

    fn new(saved: Vec<Template>, disallowed: &HashSet<String>) -> Self {
        let all = template::starters().map(|it| (it, true)).chain(saved.into_iter().map(|it| (it, false)));
        let list = |(template, is_starter): (Template, bool)| {
            let key = name::fold(template.name());
            let is_allowed = !disallowed.contains(key.as_str());
            (key, Listed { template, is_starter, is_allowed })
        };
        Self(all.map(list).collect())
    }

    pub fn get(&self, name: &str) -> Option<&Listed> {
        self.0.get(&name::fold(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Listed> {
        self.0.values()
    }

    /// What the planner needs of it.
    pub fn templates(&self) -> Templates {
        self.iter().map(|Listed { template, .. }| (template.name(), template.keys().map().clone())).collect()
    }
}

impl Store {
    pub fn library(&self) -> Result<Library, StoreError> {
        self.consistently(|| {
            self.sql(|db| {
                let mut saved = db.prepare("SELECT template FROM templates")?;
                let saved = saved.query_map([], |row| from_json(row, 0))?.collect::<Result<_, _>>()?;
                let mut disallowed = db.prepare("SELECT key FROM disallowed_templates")?;
                let disallowed = disallowed.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
                Ok(Library::new(saved, &disallowed))
            })
        })
    }

    /// Saves `template` in place of `replaced`. It fails if another has taken its name or id since those were read.
    pub fn save_template(
        &self,
        template: &Template,
        replaced: &[&Template],
        is_allowed: bool,
    ) -> Result<(), StoreError> {
        let transaction = self.write()?;
        replaced.iter().try_for_each(|old| self.remove_template(old))?;
        let (key, id, hash) = (name::fold(template.name()), &template.envelope().id, template.content_hash());
        let insert = "INSERT OR IGNORE INTO templates VALUES (?, ?, ?, ?)";
        if self.sql(|db| db.execute(insert, [&*key, id, &hash, &to_json(template)?]))? == 0 {
            return Err(StoreError::TemplateMoved(template.name().into()));
        }
        self.sql(|db| switch(db, template, is_allowed))?;
        transaction.commit()
    }

    pub fn delete_template(&self, template: &Template) -> Result<(), StoreError> {
        let transaction = self.write()?;
        self.remove_template(template)?;
        transaction.commit()
    }

    /// Lets the Orchestrator use `template`, or stops it.
    pub fn allow_template(&self, template: &Template, is_allowed: bool) -> Result<(), StoreError> {
        self.commit(|db| switch(db, template, is_allowed))
    }

    fn remove_template(&self, template: &Template) -> Result<(), StoreError> {
        match self.sql(|db| db.execute("DELETE FROM templates WHERE hash = ?", [template.content_hash()]))? {
            0 => Err(StoreError::TemplateMoved(template.name().into())),
            _ => Ok(()),
        }
    }
}

fn switch(db: &Connection, template: &Template, is_allowed: bool) -> rusqlite::Result<()> {
    let query = if is_allowed {
        "DELETE FROM disallowed_templates WHERE key = ?"
    } else {
        "INSERT OR IGNORE INTO disallowed_templates VALUES (?)"
    };
    db.execute(query, [&*name::fold(template.name())]).map(drop)
}
