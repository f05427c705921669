//! Objects and scopes. What one test file does to them is undone before the next is traced.

use rustc_hash::FxHashMap;

use super::value::Value;

/// Past this many fields, an object gets an index.
const FEW_FIELDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Record,
    List,
    Class,
    Instance,
    /// The scope of a function or module.
    Frame,
    Block,
}

#[derive(Clone, Default)]
pub struct Object<'a> {
    pub shape: Shape,
    pub name: &'a str,
    /// A scope's or class's enclosing scope, or an instance's class.
    pub parent: Option<Id>,
    /// A list's items, or a class's ancestors in the order of lookup.
    pub items: Vec<Value<'a>>,
    /// A list's items may be fewer, or in another order.
    pub is_shuffled: bool,
    /// Where members that it lacks come from, because something unknown was merged into it.
    pub fallback: Option<Value<'a>>,
    /// The tracer's count of branches when it was made.
    pub born: u64,
    fields: Vec<(&'a str, Value<'a>)>,
    index: Option<Box<FxHashMap<&'a str, usize>>>,
    life: Life,
}

/// For how long an object is used. What a briefer user does to it is undone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Life {
    /// Made by a test file.
    #[default]
    File,
    /// Made by a fixture that is followed once for several tests.
    Fixture,
    /// Made by a module, which is loaded once for all test files.
    Module,
}

#[derive(Default)]
pub struct Heap<'a> {
    objects: Vec<Object<'a>>,
    free: Vec<Id>,
    /// Scopes of the current test file that nothing refers to any more.
    spare: Vec<Id>,
    /// Made for the current test file.
    private: Vec<Id>,
    /// Shared objects as they were before the current test file changed them.
    pristine: FxHashMap<Id, Object<'a>>,
    /// Those of fixtures, as they were before the current test changed them.
    fresh: FxHashMap<Id, Object<'a>>,
    /// That of the objects which are being made.
    pub life: Life,
}

impl<'a> Object<'a> {
    fn position(&self, name: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.get(name).copied(),
            None => self.fields.iter().position(|(other, _)| {
                other.len() == name.len()
                    && other.as_bytes().first() == name.as_bytes().first()
                    && *other == name
            }),
        }
    }

    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        self.position(name).map(|position| self.fields[position].1)
    }

    pub fn set(&mut self, name: &'a str, value: Value<'a>) {
        if let Some(position) = self.position(name) {
            self.fields[position].1 = value;
            return;
        }
        self.fields.push((name, value));
        if let Some(index) = &mut self.index {
            index.insert(name, self.fields.len() - 1);
        } else if self.fields.len() > FEW_FIELDS {
            self.index = Some(Box::new(self.fields.iter().map(|(name, _)| *name).zip(0..).collect()));
        }
    }

    pub fn fields(&self) -> &[(&'a str, Value<'a>)] {
        &self.fields
    }
}

impl<'a> Heap<'a> {
    pub fn add(&mut self, shape: Shape, parent: Option<Id>, born: u64) -> Id {
        let spare = if self.life == Life::Module { None } else { self.spare.pop() };
        let id = spare.or_else(|| self.free.pop()).unwrap_or_else(|| {
            self.objects.push(Object::default());
            Id(self.objects.len() - 1)
        });
        let object = &mut self.objects[id.0];
        let mut fields = std::mem::take(&mut object.fields);
        fields.clear();
        *object = Object { shape, parent, born, fields, life: self.life, ..Object::default() };
        if self.life != Life::Module && spare.is_none() {
            self.private.push(id);
        }
        id
    }

    /// For a scope that has ended, and that no function has closed over.
    pub fn release(&mut self, id: Id) {
        if self[id].life != Life::Module && !self.fresh.contains_key(&id) {
            self.spare.push(id);
        }
    }

    pub fn change(&mut self, id: Id) -> &mut Object<'a> {
        let object = &mut self.objects[id.0];
        match (object.life, self.life) {
            (Life::Module, Life::File | Life::Fixture) => {
                _ = self.pristine.entry(id).or_insert_with(|| object.clone())
            }
            (Life::Fixture, Life::File) => _ = self.fresh.entry(id).or_insert_with(|| object.clone()),
            _ => {}
        }
        object
    }

    /// Changes a shared object for all test files, and for the current one.
    pub fn set(&mut self, id: Id, name: &'a str, value: Value<'a>) {
        if self.life == Life::Module
            && let Some(pristine) = self.pristine.get_mut(&id)
        {
            pristine.set(name, value);
        }
        self.change(id).set(name, value);
    }

    pub fn is(&self, value: Value<'a>, shape: Shape) -> bool {
        value.id().is_some_and(|id| self[id].shape == shape)
    }

    /// A field of a record, if it is one and has it.
    pub fn field(&self, record: Value<'a>, name: &str) -> Option<Value<'a>> {
        self[record.id()?].get(name)
    }

    pub fn fields_of(&self, record: Value<'a>) -> Vec<(&'a str, Value<'a>)> {
        record.id().map(|id| self[id].fields.clone()).unwrap_or_default()
    }

    pub fn is_shared(&self, id: Id) -> bool {
        self[id].life == Life::Module
    }

    pub fn renew_fixtures(&mut self) {
        for (id, object) in self.fresh.drain() {
            self.objects[id.0] = object;
        }
    }

    pub fn forget_test_file(&mut self) {
        self.fresh.clear();
        self.spare.clear();
        for (id, object) in self.pristine.drain() {
            self.objects[id.0] = object;
        }
        self.free.append(&mut self.private);
    }
}

impl<'a> std::ops::Index<Id> for Heap<'a> {
    type Output = Object<'a>;

    fn index(&self, id: Id) -> &Object<'a> {
        &self.objects[id.0]
    }
}
