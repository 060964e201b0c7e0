//! Sub-devices.

use clforge_safe::*;

use crate::check::{Outcome, ensure, equal, skip_unless};
use crate::rig::ADVANCE;
use crate::{Rig, Test};

pub fn tests() -> Vec<Test> {
    let ways = [DevicePartitionProperty::EQUALLY, DevicePartitionProperty::BY_COUNTS];
    let about = "A part of one compute unit runs a kernel";
    // PoCL 3.1 has crashed in a build, after the context of another sub-device was released.
    vec![Test::over("sub_device.partition", about, ways, partition).spoiling()]
}

/// At least two parts, of one compute unit each.
pub fn split(rig: &Rig) -> Outcome<Vec<Device>> {
    split_by(rig, DevicePartitionProperty::EQUALLY)
}

fn split_by(rig: &Rig, way: DevicePartitionProperty) -> Outcome<Vec<Device>> {
    rig.needs_provider("CL_VERSION_1_2")?;
    let can_split = rig.device.info(DeviceInfo::PARTITION_PROPERTIES)?.contains(&way)
        && rig.device.info(DeviceInfo::PARTITION_MAX_SUB_DEVICES)? > 1;
    skip_unless(can_split, &way.to_string())?;
    let properties = match way {
        DevicePartitionProperty::EQUALLY => DevicePartitionProperties::new().with_equally(1),
        _ => DevicePartitionProperties::new().with_by_counts(&[1, 1]),
    };
    let parts = rig.device.create_sub_devices(&properties)?;
    ensure(parts.len() > 1, format!("there are {} parts", parts.len()))?;
    Ok(parts)
}

fn partition(rig: &Rig, way: DevicePartitionProperty) -> Outcome {
    let parts = split_by(rig, way)?;
    for part in &parts {
        equal("the compute units", part.info(DeviceInfo::MAX_COMPUTE_UNITS)?, 1)?;
        equal(
            "the parent",
            part.info(DeviceInfo::PARENT_DEVICE)?,
            Address(rig.device.raw() as u64),
        )?;
    }
    let on_part = Rig::new(parts[1].clone())?;
    on_part.check_advance(&on_part.program(ADVANCE)?)
}
