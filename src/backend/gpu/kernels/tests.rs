//! What can be checked of the shaders without running them. `tests/it/gpu` runs them.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::offset_of;
use std::path::Path;

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::gram_shape::GramShape;
use super::job::{Fields, Job, Law, Round, ScaledColumn, Span};
use super::kernel::{Kernel, RowLoss};
use super::shape::{Capacity, Fused, Predict};
use super::source::FILES;
use super::stages::{Goal, Stages};
use super::tiles::Tiles;
use crate::backend::Sample;
use crate::data::Column;
use crate::family::{Family, Loss};

const CARD: Capacity = Capacity {
    subgroup_lanes: 32,
    workgroup_bytes: 32 << 10,
    workgroup_threads: 320,
    fragment: Some(16),
    is_roomy: true,
    ..Capacity::PORTABLE
};
const APPLE: Capacity = Capacity {
    fragment: Some(8),
    is_roomy: false,
    ..CARD
};
const DEVICES: [Capacity; 3] = [Capacity::PORTABLE, APPLE, CARD];

/// Every kernel for rows of this many vec4s.
fn variants(vectors: u32, loss: RowLoss, device: &Capacity) -> Vec<Kernel> {
    let outputs = loss.outputs;
    let mut all = vec![
        Kernel::Predict(Predict::new(vectors, outputs, device)),
        Kernel::Curvature(loss),
        Kernel::Hessian(Tiles::new(vectors, true, device)),
        Kernel::Hessian(Tiles::new(vectors.max(33), false, device)),
        Kernel::Step { outputs },
        Kernel::Reduce,
        Kernel::Gather,
        Kernel::Generate,
        Kernel::Read,
        Kernel::Multiply,
    ];
    for by_rows in [true, false] {
        all.extend([1, 2, 4].map(|planes| Kernel::sparse_sums(by_rows, planes)));
    }
    let always = Capacity {
        always_tensor: true,
        ..*device
    };
    let tensor = GramShape::tensor(vectors, loss, 1, &always);
    all.extend(tensor.iter().flat_map(GramShape::kernels));
    for goal in [Goal::Loss, Goal::Product, Goal::HalfProduct] {
        for queries in [1, 3, 100] {
            all.extend(Stages::new(vectors, loss, queries, goal, device).kernels());
        }
    }
    let [one, many] = [1, 20].map(|queries| Fused::new(vectors, outputs, queries, device));
    let small = one.and_then(|shape| shape.for_small_batches(1));
    all.extend((one.into_iter().chain(many)).map(|shape| Kernel::Fused(loss, shape)));
    all.extend(small.map(|shape| Kernel::SmallBatches(loss, shape)));
    all
}

fn parse(kernel: Kernel) -> (naga::Module, ModuleInfo) {
    let source = kernel.source();
    let module = naga::front::wgsl::parse_str(&source)
        .unwrap_or_else(|error| panic!("{kernel:?}: {}", error.emit_to_string(&source)));
    let capabilities =
        Capabilities::SUBGROUP | Capabilities::SHADER_FLOAT16 | Capabilities::COOPERATIVE_MATRIX;
    let info = Validator::new(ValidationFlags::all(), capabilities)
        .subgroup_stages(naga::valid::ShaderStages::COMPUTE)
        .subgroup_operations(naga::valid::SubgroupOperationSet::all())
        .validate(&module)
        .unwrap_or_else(|error| panic!("{kernel:?}: {}", error.emit_to_string(&source)));
    (module, info)
}

fn check_limits(kernel: Kernel, module: &naga::Module, device: &Capacity) {
    let shared = (module.global_variables.iter())
        .filter(|(_, variable)| variable.space == naga::AddressSpace::WorkGroup)
        .map(|(_, variable)| module.types[variable.ty].inner.size(module.to_ctx()));
    assert!(shared.sum::<u32>() <= device.workgroup_bytes, "{kernel:?}");
    for entry in &module.entry_points {
        assert!(
            entry.workgroup_size[0] <= device.workgroup_threads,
            "{kernel:?}"
        );
    }
}

fn translate(kernel: Kernel, module: &naga::Module, info: &ModuleInfo) {
    // wgpu has no cooperative matrices on DirectX, and on Metal only those of side 8.
    if kernel.fragment() > Some(8) {
        return;
    }
    let options = msl::Options {
        lang_version: (2, 3),
        ..Default::default()
    };
    let (metal, entries) = msl::write_string(module, info, &options, &Default::default()).unwrap();
    assert!(
        entries.entry_point_names.iter().all(Result::is_ok),
        "{kernel:?}"
    );

    if kernel.fragment().is_some() {
        return;
    }

    // As `Pipelines` asks of wgpu.
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_0,
        force_loop_bounding: false,
        zero_initialize_workgroup_memory: false,
        special_constants_binding: Some(hlsl::BindTarget {
            space: 2,
            ..Default::default()
        }),
        ..Default::default()
    };
    let (mut directx, pipeline) = (String::new(), Default::default());
    let mut writer = hlsl::Writer::new(&mut directx, &options, &pipeline);
    let entries = writer.write(module, info, None).unwrap();
    assert!(
        entries.entry_point_names.iter().all(Result::is_ok),
        "{kernel:?}"
    );
    assert!(metal.contains(kernel.entry_point()) && directx.contains(kernel.entry_point()));
    save(kernel, "hlsl", || directx.into());
}

fn spirv(module: &naga::Module, info: &ModuleInfo) -> Vec<u8> {
    let mut options = spv::Options {
        lang_version: (1, 3),
        force_loop_bounding: false,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        ..Default::default()
    };
    options.bounds_check_policies.index = naga::proc::BoundsCheckPolicy::Restrict;
    // wgpu leaves these to the driver.
    options.bounds_check_policies.buffer = naga::proc::BoundsCheckPolicy::Unchecked;
    let words = spv::write_vec(module, info, &options, None).unwrap();
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// Writes `ENTRY-HASH.EXTENSION` to the folder `GRADFIT_VARIANTS`, for the vendors' compilers.
fn save(kernel: Kernel, extension: &str, contents: impl FnOnce() -> Vec<u8>) {
    if let Some(folder) = std::env::var_os("GRADFIT_VARIANTS") {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(kernel) as u32;
        let name = format!("{}-{hash:08x}.{extension}", kernel.entry_point());
        std::fs::write(Path::new(&folder).join(name), contents()).unwrap();
    }
}

#[test]
fn every_variant_fits_its_device_and_translates_to_metal_and_directx() {
    let sizes = |loss: Loss| [3, 14, 40].map(|classes| (loss.form(), loss.outputs(classes) as u32));
    let all = Family::ALL.iter().flat_map(|family| family.losses());
    let losses: HashSet<_> = all.flat_map(sizes).collect();
    let mut seen = HashSet::new();
    for device in &DEVICES {
        for vectors in [
            1, 2, 3, 4, 10, 16, 29, 32, 33, 128, 256, 257, 1024, 2048, 5001,
        ] {
            for &(family, outputs) in &losses {
                let loss = RowLoss {
                    family,
                    outputs,
                    target_only: vectors % 2 == 0,
                };
                for kernel in variants(vectors, loss, device) {
                    if seen.insert(kernel) {
                        let (module, info) = parse(kernel);
                        check_limits(kernel, &module, device);
                        translate(kernel, &module, &info);
                        let mark = if device.is_roomy { " (cards only)" } else { "" };
                        let described =
                            || format!("// {kernel:?}{mark}\n{}", kernel.source()).into();
                        save(kernel, "wgsl", described);
                        save(kernel, "spv", || spirv(&module, &info));
                    }
                }
            }
        }
    }
    for (name, _) in FILES.iter().filter(|(name, _)| !name.contains('/')) {
        let is_seen = seen.iter().any(|kernel| kernel.entry_point() == *name);
        assert!(is_seen, "no variant of {name} is tested");
    }
}

#[test]
fn every_width_has_tiles_with_rows_for_each_team() {
    for (device, vectors) in DEVICES.iter().flat_map(|d| (1..300).map(move |v| (d, v))) {
        for diagonal in [true, vectors <= 32] {
            let tiles = Tiles::new(vectors, diagonal, device);
            assert!(
                tiles.stage_rows >= tiles.teams && tiles.teams >= 1,
                "{tiles:?}"
            );
            assert!(tiles.threads <= device.workgroup_threads, "{tiles:?}");
            assert!(2 * tiles.half * tiles.panels >= vectors, "{tiles:?}");
        }
    }
}

#[test]
fn structs_are_laid_out_as_in_the_shaders() {
    let (module, _) = parse(Kernel::Generate);
    let layout = |name: &str| {
        let mut types = module.types.iter().map(|(_, ty)| ty);
        let found = types.find(|ty| ty.name.as_deref() == Some(name));
        let Some(naga::TypeInner::Struct { members, span }) = found.map(|ty| &ty.inner) else {
            panic!("the shaders have no struct {name}");
        };
        let members = members.iter();
        let offsets = members.map(|member| (member.name.clone().unwrap(), member.offset as usize));
        (offsets.collect::<Vec<_>>(), *span as usize)
    };
    macro_rules! offsets {
        ($ty:ty: $($field:ident)*) => {
            vec![$((stringify!($field).to_string(), offset_of!($ty, $field))),*]
        };
    }
    let span = offsets!(Span: first phase gap count);
    assert_eq!(layout("Span"), (span, size_of::<Span>()));
    let fields = offsets!(Fields: stride weight offset fold);
    assert_eq!(layout("Fields"), (fields, size_of::<Fields>()));
    let round = offsets!(Round: first_slice slices is_first reads_partials first_record
        record_width first_partial partials);
    assert_eq!(layout("Round"), (round, size_of::<Round>()));
    let law = offsets!(Law: family link parameter lowest highest is_share is_expected unused);
    assert_eq!(layout("Law"), (law, size_of::<Law>()));
    let job = offsets!(Job: span fields law round vectors first_item items slot_width used_slots stamp
        lanes first_step batch_size gradient_scale origin_low origin_high);
    assert_eq!(layout("Job"), (job, size_of::<Job>()));
    let mut column = offsets!(Column: key gain kind shift scale);
    column.extend(offsets!(ScaledColumn: center center_rest inverse_spread));
    assert_eq!(layout("Column"), (column, size_of::<ScaledColumn>()));
}

#[test]
fn spans_visit_exactly_the_sampled_rows() {
    for every in [1, 2, 5, usize::MAX] {
        let sample = Sample { every };
        for chunk in [0..1, 0..1000, 63..65, 70..128, 130..999] {
            let [start, end] = [chunk.start, chunk.end].map(|row| sample.before(row));
            let wanted: Vec<_> = chunk.filter(|&row| sample.contains(row)).collect();
            assert_eq!(end - start, wanted.len());
            let span = sample.span(start, end - start, wanted.first().map_or(0, |&row| row));
            let rows = |part: Span| (0..part.count).map(move |i| part.first + part.distance(i));
            let got = span.parts(37).flat_map(rows).map(|row| row as usize);
            assert_eq!(got.collect::<Vec<_>>(), wanted);
        }
    }
}
