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
    is_shared: bool,
}

#[derive(Default)]
pub struct Heap<'a> {
    objects: Vec<Object<'a>>,
    free: Vec<Id>,
    /// Made for the current test file.
    private: Vec<Id>,
    /// Shared objects as they were before the current test file changed them.
    pristine: FxHashMap<Id, Object<'a>>,
    /// While a module loads, which happens once for all test files.
    pub is_sharing: bool,
}

impl<'a> Object<'a> {
    fn position(&self, name: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.get(name).copied(),
            None => self.fields.iter().position(|(other, _)| *other == name),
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
        let id = self.free.pop().unwrap_or_else(|| {
            self.objects.push(Object::default());
            Id(self.objects.len() - 1)
        });
        let object = &mut self.objects[id.0];
        let mut fields = std::mem::take(&mut object.fields);
        fields.clear();
        *object = Object { shape, parent, born, fields, is_shared: self.is_sharing, ..Object::default() };
        if !self.is_sharing {
            self.private.push(id);
        }
        id
    }

    pub fn change(&mut self, id: Id) -> &mut Object<'a> {
        let object = &mut self.objects[id.0];
        if object.is_shared && !self.is_sharing {
            self.pristine.entry(id).or_insert_with(|| object.clone());
        }
        object
    }

    /// Changes a shared object for all test files, and for the current one.
    pub fn set(&mut self, id: Id, name: &'a str, value: Value<'a>) {
        if self.is_sharing
            && let Some(pristine) = self.pristine.get_mut(&id)
        {
            pristine.set(name, value);
        }
        self.change(id).set(name, value);
    }

    pub fn is_shared(&self, id: Id) -> bool {
        self[id].is_shared
    }

    pub fn forget_test_file(&mut self) {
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
