//! What is said of a job's runs before any of them starts: the warnings of their scenes and their methods, and the
//! keys that none of them reads.

use super::Job;
use super::usage::{KeyUsage, RunSetup};
use super::variants::Variant;
use super::warnings::{RunWarnings, run_name};
use crate::input::{UnreadKey, no_effect};
use crate::methods::MethodEntry;

#[derive(Default)]
pub struct Review {
    /// The methods that step each run, unless a variant has its own.
    pub(super) methods: Vec<MethodEntry>,
    /// The keys that the study has set aside.
    unread: Vec<UnreadKey>,
    /// `None` if the runs are of the job's own scene.
    of_variants: Option<ReviewedRuns>,
}

#[derive(Clone, Default)]
struct ReviewedRuns {
    keys: KeyUsage,
    of_scenes: RunWarnings,
    of_methods: RunWarnings,
}

impl ReviewedRuns {
    fn add(&mut self, name: &str, run: &RunSetup) {
        self.keys.add_run(run);
        self.of_scenes.add(name, &run.scene.warnings);
        for method in run.methods {
            let method_name = if run.methods.len() > 1 { method.name.as_str() } else { "" };
            self.of_methods.add(&run_name(&[method_name, name]), &method.caveats(run.scene.view()));
        }
    }
}

impl Job<'_> {
    /// Notes that this study reads none of `keys`, though others of its sort do. Those that are given are reported.
    pub(super) fn ignore(&mut self, keys: &[&str], reason: &str) {
        let notes = keys.iter().map(|&key| UnreadKey { key: key.to_owned(), report: no_effect(reason) });
        self.review.unread.extend(notes);
    }

    /// Notes a `variant` that the study will run by each of `methods`. `name` tells it from the others.
    pub(super) fn note_variant(&mut self, name: &str, variant: &Variant, methods: &[MethodEntry]) {
        let Variant { document, spec, study, scene } = variant;
        let run = RunSetup { document, spec, scene, study: study.as_deref(), methods };
        self.review.of_variants.get_or_insert_default().add(name, &run);
        self.elements.note_variant(scene);
        self.largest_variant = self.largest_variant.max(scene.footprint.total());
    }

    /// Gives the warnings of all that has been noted. A second call adds none.
    pub(crate) fn report_review(&self) {
        let Self { document, spec, scene, study, review, .. } = self;
        let ReviewedRuns { mut keys, of_scenes, of_methods } =
            review.of_variants.clone().unwrap_or_else(|| {
                let mut own = ReviewedRuns::default();
                own.add(
                    "",
                    &RunSetup { document, spec, scene, study: study.as_deref(), methods: &review.methods },
                );
                own
            });
        self.warnings.push_of_runs(&of_scenes);
        self.warnings.push_of_runs(&of_methods);
        // Another run of a comparison may read a key, and the study has reported those that none does.
        if !self.options.is_compared {
            keys.add_unread(document, &review.unread);
            keys.into_warnings().for_each(|warning| self.warn(warning));
        }
    }

    /// The same for work that builds the job's own scene, and makes no run of it.
    pub(super) fn report_scene(&self) {
        let mut keys = KeyUsage::default();
        keys.add_unread(&self.document, &self.scene.unread_keys);
        self.scene
            .warnings
            .iter()
            .cloned()
            .chain(keys.into_warnings())
            .for_each(|warning| self.warn(warning));
    }

    /// Gives the warnings that the study's `runs` have gathered on their way, each run with its name.
    pub(super) fn warn_of_runs<'w>(&self, runs: impl IntoIterator<Item = (String, &'w [String])>) {
        let mut gathered = RunWarnings::default();
        for (name, warnings) in runs {
            gathered.add(&name, warnings);
        }
        self.warnings.push_of_runs(&gathered);
    }
}
