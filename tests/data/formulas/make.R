# Writes invented rows, and what R's model.matrix makes of them. Run in this folder: Rscript make.R
# A line of expected.tsv has a formula, its columns' names, and a checksum for each file of rows.
library(splines)
invisible(Sys.setlocale("LC_COLLATE", "C"))
C <- function(x) factor(x)
set.seed(1)

draw <- function(n, spread) data.frame(
  y = round(rexp(n) + 1, 2), a = sample(c("p", "Q", "r"), n, TRUE), b = sample(c("u", "v"), n, TRUE),
  k = sample(c(2, 5, 10), n, TRUE), ok = sample(c(TRUE, FALSE), n, TRUE), x = round(50 + spread * runif(n, -1, 1), 1),
  z = round(runif(n, 0.1, 3), 2), `two words` = round(rnorm(n), 2), spiky = pmax(0, round(rnorm(n), 2)),
  check.names = FALSE)
rows <- draw(60, 20)
new <- draw(12, 35)
rows$z[c(3, 17)] <- NA
write.csv(rows, "rows.csv", row.names = FALSE, na = "", quote = FALSE)
write.csv(new, "new.csv", row.names = FALSE, quote = FALSE)

written <- c(
  "y ~ .", "log(y) ~ .^2 - a:b", "y ~ 0 + a*b + a:x", "y ~ x + a:b", "y ~ -1 + x + b:a", "y ~ x:a + x:b - 1",
  "y ~ a/b/x", "y ~ (a + b)/x", "y ~ x %in% a + b", "y ~ x:z + x:a + z:b:a", "y ~ ok*`two words`", "y ~ 0 + ok + a",
  "y ~ a - 1 + 1", "y ~ a + x - (x - 1)", "y ~ (a + b + x)**2", "y ~ C(k)*as.factor(a)",
  "y ~ relevel(factor(a), ref = 'r'):scale(x) + factor(k, levels = c(10, 2, 7, 5))",
  "y ~ I(x>50)*I((z-1)^2/10) + sqrt(z) + log(z,2) + log1p(z) + exp(-z) + abs(`two words`)",
  "y ~ I(k%%3) + I(x%/%7) + I(-x^2*1e-4) + I(2^-z) + I(100000*z) + round(x/3,1) + floor(z) + I(sin(2*pi*x/12))",
  "y ~ I(a!='p' & !(x<50) | ok) + ifelse(a=='Q',x,0) + ifelse(k>2,'many','few') + I(k %in% 2:5) + I(a %in% c('p','r'))",
  "y ~ cut(x,c(0,45,55.5,Inf)) + pmin(z,2) + pmax(x,50,20*z) + as.numeric(ok)",
  "y ~ cut(z,seq(0,3,by=1),right=FALSE,include.lowest=TRUE) + cut(k,c(0,4,1234),labels=c('low','high'))",
  "y ~ scale(x,center=FALSE) + scale(z,scale=FALSE) + scale(k,center=3,scale=2)",
  "y ~ poly(x,5) + z", "y ~ poly(x,2,raw=T):poly(k,2) + poly(spiky,1)", "y ~ b*poly(x,2)*a",
  "y ~ bs(x) + z", "y ~ bs(x,df=7)*b", "y ~ a:bs(x,knots=c(55,45),degree=2)", "y ~ bs(x,df=4,degree=1,intercept=TRUE) - 1",
  "y ~ bs(z,5,Boundary.knots=c(0.5,2.5))", "y ~ ns(x,df=5) + z", "y ~ ns(x,1) + ns(z,2)", "y ~ 0 + ns(x,4,intercept=TRUE)",
  "y ~ ns(x,3):ns(z,2):b", "y ~ ns(x,knots=quantile(x,c(.3,.6)))", "y ~ ns(spiky,4) + bs(spiky,6)",
  "y ~ a + offset(log(z)) + offset(-x/50)", "y ~ 1 + offset(z)")

# An operand that has no terms is refused by gradfit, and R drops its partner without a word.
part <- function(depth) repeat {
  leaves <- c("a", "b", "ok", "factor(k)", "x", "log(z)", "poly(x, 2)")
  text <- if (depth == 0 || runif(1) < 0.2) sample(leaves, 1) else switch(
    sample(c("join", "bracket", "power"), 1, prob = c(4, 3, 1)),
    join = paste(part(depth - 1), sample(c("+", "+", ":", "*", "/", "%in%"), 1), part(depth - 1)),
    bracket = paste0("(", part(depth - 1), sample(c(" + ", " + ", " - "), 1), part(depth - 1), ")"),
    power = paste0("(", part(depth - 1), ")^", sample(2:3, 1)))
  if (length(labels(terms(as.formula(paste("~", text))))) > 0) return(text)
}
random <- function() repeat {
  text <- paste0("y ~ ", part(3), sample(c("", "", " - 1", " + 0"), 1))
  if (ncol(model.matrix(as.formula(text), rows)) <= 24) return(text)
}

checksum <- function(frame, X) {
  X <- cbind(X[, colnames(X) != "(Intercept)", drop = FALSE], model.offset(frame))
  format(sum(X * sin(row(X) + 0.7 * col(X)^2)), digits = 15)
}
line <- function(text) suppressWarnings({
  frame <- model.frame(as.formula(text), rows, drop.unused.levels = TRUE)
  terms <- terms(frame)
  X <- model.matrix(terms, frame)
  other <- model.frame(terms, new, xlev = .getXlevels(terms, frame))
  paste(text, paste(colnames(X), collapse = ";"), checksum(frame, X), checksum(other, model.matrix(terms, other)), sep = "\t")
})
drawn <- sapply(replicate(as.integer(Sys.getenv("FORMULAS", 150)), random()), line)
# R drops a row for a gap in a column that the formula removes, and gradfit keeps it.
removes_z <- grepl("log(z)", drawn, fixed = TRUE) & !grepl("\t.*log\\(z\\)", drawn)
writeLines(c(sapply(written, line), drawn[!removes_z]), "expected.tsv")
