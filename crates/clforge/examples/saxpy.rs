use clforge::{Buffer, Queue};

fn main() -> clforge::Result<()> {
    let queue = Queue::open()?;
    let mut saxpy = queue.build(include_str!("saxpy.cl"))?.kernel("saxpy")?;
    let x = Buffer::from_slice(&queue, &[1.0f32, 2.0, 3.0])?;
    let y = Buffer::from_slice(&queue, &[10.0f32, 20.0, 30.0])?;
    // SAFETY: each work-item touches one element of `x` and of `y`.
    unsafe { saxpy.launch(&queue, y.len(), (2.0f32, &x, &y)) }?;
    println!("{:?}", y.to_vec()?);
    Ok(())
}
